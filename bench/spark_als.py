"""One run of Spark ALS on two cores. Prints seconds in all, seconds fitting, test RMSE, peak bytes.

Usage: spark_als.py TRAIN TEST K LAMBDA SWEEPS
"""

import sys
import time

from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession


def local_spark() -> SparkSession.Builder:
    return (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.memory", "8g")
        # A long run needs either a deep stack or checkpoints, which would cost Spark time.
        .config("spark.driver.extraJavaOptions", "-Xss256m")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "2")
    )


def main(train: str, test: str, k: str, penalty: str, sweeps: str) -> None:
    spark = local_spark().getOrCreate()
    reader = spark.read.schema("user INT, item INT, rating FLOAT").option("sep", " ")
    start = time.perf_counter()
    ratings = reader.csv(train).cache()
    ratings.count()
    fit_start = time.perf_counter()
    model = ALS(
        rank=int(k),
        regParam=float(penalty),
        maxIter=int(sweeps),
        numUserBlocks=2,
        numItemBlocks=2,
        coldStartStrategy="drop",
        seed=1,
    ).fit(ratings)
    end = time.perf_counter()
    error = "sqrt(avg(pow(least(greatest(prediction, 1), 5) - rating, 2)))"
    rmse = model.transform(reader.csv(test)).selectExpr(error).first()[0]
    with open(f"/proc/{spark.sparkContext._gateway.proc.pid}/status") as status:
        peak = next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(end - start, end - fit_start, rmse, peak)


if __name__ == "__main__":
    main(*sys.argv[1:])
