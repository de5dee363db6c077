# Writes the R files in this folder: Rscript make.R
frame <- data.frame(
  model = factor(c("split", "admixed", "split", "admixed")),
  N = c(100L, 250L, NA, 400L),
  pi = c(0.125, NA, 0.5, Inf),
  fst = c(0.25, 0.75, -0.5, 1e-7)
)
saveRDS(frame, "frame.rds")
other <- frame[4:1, ]
save(frame, other, file = "two_frames.RData", compress = "xz")
snp <- list(modindex = frame$model, param = frame["N"], sumsta = as.matrix(frame[3:4]))
observed <- frame[1, 3:4]
save(snp, observed, file = "list.RData")
saveRDS(c(fst = 0.25, pi = 0.125), "observed.rds")

saveRDS(setNames(frame, c("model", "N", "pi", "pi")), "same_names.rds")
big <- frame
big$N <- bit64::as.integer64(c("3000000999", "-2", NA, "0"))
saveRDS(big, "integer64.rds")
nested <- frame[1:2]
nested$pi <- scale(frame$pi, FALSE, 1)
nested$sfs <- cbind(one = frame$fst, two = 4:1)
nested$notes <- list(1, "a", NULL, 1:3)
saveRDS(nested, "matrix_columns.rds")
summarise <- compiler::cmpfun(function(x) mean(x) + 1)
forest <- structure(list(predictions = 4:1, call = quote(f(x))), class = "ranger")
line <- lm(fst ~ N, frame)
grid <- seq(0, 1, 0.1)
set.seed(1)
save(summarise, forest, line, grid, frame, .Random.seed, file = "workspace.RData")
