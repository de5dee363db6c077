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
