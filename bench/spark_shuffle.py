"""Prints the bytes that Spark ALS shuffles in a sweep, from its own event log.

Usage: spark_shuffle.py RATINGS.tsv K BLOCKS LOG_FOLDER
"""

import json
import sys
from collections import Counter
from pathlib import Path

from pyspark.ml.recommendation import ALS
from spark_als import local_spark

SWEEPS = (1, 2)


def main(ratings_path: str, k: str, blocks: str, folder: str) -> None:
    spark = (
        local_spark()
        .config("spark.eventLog.enabled", "true")
        .config("spark.eventLog.compress", "false")
        .config("spark.eventLog.rolling.enabled", "false")
        .config("spark.eventLog.dir", folder)
        .getOrCreate()
    )
    log = Path(folder) / spark.sparkContext.applicationId
    reader = spark.read.schema("user INT, item INT, rating FLOAT")
    ratings = reader.csv(ratings_path, sep="\t", header=True).cache()
    ratings.count()
    for sweeps in SWEEPS:
        spark.sparkContext.setJobGroup(str(sweeps), "ALS")
        count = int(blocks)
        ALS(rank=int(k), maxIter=sweeps, numUserBlocks=count, numItemBlocks=count).fit(ratings)
    spark.stop()

    written: Counter[str] = Counter()
    group = ""
    for event in map(json.loads, log.read_text().splitlines()):
        if event["Event"] == "SparkListenerJobStart":
            group = event["Properties"].get("spark.jobGroup.id", "")
        elif event["Event"] == "SparkListenerTaskEnd":
            metrics = event["Task Metrics"]["Shuffle Write Metrics"]
            written[group] += metrics["Shuffle Bytes Written"]
    log.unlink()
    short, long = SWEEPS
    print((written[str(long)] - written[str(short)]) / (long - short))


if __name__ == "__main__":
    main(*sys.argv[1:])
