# One run of rsparse or LIBMF, from text to test RMSE. Prints: seconds in all, seconds fitting, RMSE.
# Usage: peers.R TOOL TRAIN TEST MODEL NAME=VALUE...    Files hold "user item rating", from 1.
suppressPackageStartupMessages({
  library(data.table)
  library(Matrix)
  library(rsparse)
  library(recosystem)
})
lgr::get_logger("rsparse")$set_threshold("error")
setDTthreads(2)
options(rsparse_omp_threads = 2)
set.seed(1)

words <- commandArgs(trailingOnly = TRUE)
pairs <- strsplit(words[-(1:4)], "=")
option <- setNames(lapply(pairs, function(p) type.convert(p[2], as.is = TRUE)), sapply(pairs, `[`, 1))
now <- function() proc.time()[["elapsed"]]
test <- fread(words[3], col.names = c("user", "item", "rating"))
start <- now()

if (words[1] == "libmf") {
  model <- Reco()
  fit_start <- start
  model$train(data_file(words[2], index1 = TRUE), out_model = words[4], opts = list(
    dim = option$k, niter = option$sweeps, lrate = option$rate, nthread = 2, verbose = FALSE,
    costp_l1 = 0, costq_l1 = 0, costp_l2 = option$lambda, costq_l2 = option$lambda
  ))
  end <- now()
  predicted <- model$predict(data_memory(test$user, test$item, index1 = TRUE), out_memory())
} else {
  train <- fread(words[2], col.names = c("user", "item", "rating"))
  implicit <- !is.null(option$alpha)
  values <- if (implicit) 1 + option$alpha * train$rating else as.numeric(train$rating)
  ratings <- sparseMatrix(train$user, train$item, x = values)
  model <- WRMF$new(
    rank = option$k, lambda = option$lambda, dynamic_lambda = !implicit, precision = "float",
    feedback = if (implicit) "implicit" else "explicit", solver = option$solver, cg_steps = 3L
  )
  fit_start <- now()
  users <- model$fit_transform(ratings, n_iter = option$sweeps, convergence_tol = -Inf)
  end <- now()
  users <- float::dbl(users)
  items <- t(float::dbl(model$components))
  if (implicit) {
    fwrite(as.data.table(users), paste0(words[4], ".users"), col.names = FALSE)
    fwrite(as.data.table(items), paste0(words[4], ".items"), col.names = FALSE)
  }
  test <- test[user <= nrow(users) & item <= nrow(items)]
  predicted <- numeric(nrow(test))
  for (f in seq_len(option$k)) predicted <- predicted + users[test$user, f] * items[test$item, f]
}
scale <- if (is.null(option$lowest)) c(1, 5) else c(option$lowest, option$highest)
predicted <- pmin(pmax(predicted, scale[1]), scale[2])
cat(end - start, end - fit_start, sqrt(mean((predicted - test$rating)^2)), "\n")
