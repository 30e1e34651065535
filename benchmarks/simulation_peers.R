# The R side of simulation_cases.py.

# A family is its fit, its generator, and the terms of energy: 2 mean E|x - X| - E|X - X'|.
families <- list(
  exponential = list(
    fit = mean, draw = function(n, m) rexp(n, 1 / m),
    apart = function(x, m) 2 * mean(x - m + 2 * m * exp(-x / m)) - m),
  lognormal = list(
    fit = function(x) { l <- log(x); m <- mean(l); c(m, sqrt(mean((l - m)^2))) },
    draw = function(n, p) rlnorm(n, p[1], p[2]),
    apart = function(x, p) {
      w <- (log(x) - p[1]) / p[2]; m <- exp(p[1] + p[2]^2 / 2)
      2 * mean(x * (2 * pnorm(w) - 1) + m * (1 - 2 * pnorm(w - p[2]))) - 2 * m * (2 * pnorm(p[2] / sqrt(2)) - 1)
    }),
  chi2 = list(
    fit = function(x) {
      target <- mean(log(x / 2)); a <- exp(target) + 0.5
      for (i in 1:5) a <- a * exp((target - digamma(a)) / (a * trigamma(a)))
      2 * a
    },
    draw = rchisq,
    apart = function(x, k) 2 * mean((x - k) * (2 * pchisq(x, k) - 1) + 4 * x * dchisq(x, k)) - 4 / beta(0.5, k / 2))
)

energies <- function(x) {
  n <- length(x)
  between <- 2 * sum(sort.int(x, method = "quick") * seq.int(1 - n, n - 1, 2)) / n
  vapply(families, function(f) n * f$apart(x, f$fit(x)) - between, 0)
}

# Each function returns the median statistic under each generator, to compare with labkit's.
paper_example <- function(x, replicates) {
  n <- length(x)
  clouds <- lapply(families, function(f) t(replicate(replicates, energies(f$draw(n, f$fit(sample(x, n, TRUE)))))))
  predict(MASS::lda(log(do.call(rbind, clouds)), gl(3, replicates)), log(energies(x)))
  sapply(clouds, function(cloud) apply(cloud, 2, median))
}

# density() bins the data, so it is approximate, but much quicker than a sum over all pairs.
kernel_nll <- function(x, replicates) {
  n <- length(x); h <- bw.nrd0(x)
  nll <- function(y) { k <- density(y); -mean(log(approx(k$x, k$y, y, ties = "ordered")$y)) }
  normal <- function(y) -mean(dnorm(y, mean(y), sqrt(mean((y - mean(y))^2)), log = TRUE))
  both <- function(y) c(normal(y), nll(y))
  from_normal <- replicate(replicates, { b <- sample(x, n, TRUE); both(rnorm(n, mean(b), sd(b))) })
  from_kernel <- replicate(replicates, { b <- sample(x, n, TRUE); both(rnorm(n, sample(b, n, TRUE), bw.nrd0(b))) })
  c(apply(from_normal, 1, median), apply(from_kernel, 1, median))
}

arma_test <- function(x, q, replicates) {
  fit <- function(y) arima(y, c(1, 0, q), method = "CSS")
  score <- function(m) Box.test(m$residuals[-1], 10, "Ljung-Box")$statistic
  m <- fit(x)
  model <- list(ar = m$coef[1], ma = m$coef[seq_len(q) + 1])
  median(replicate(replicates, score(fit(m$coef[["intercept"]] + arima.sim(model, length(x), sd = sqrt(m$sigma2))))))
}

# One call to lm.fit fits every simulated response.
residual_test <- function(d, replicates) {
  X <- cbind(1, d$x); n <- nrow(X); m <- lm.fit(X, d$y); weights <- 2 * seq_len(n) - 1
  E <- lm.fit(X, m$fitted.values + matrix(rnorm(n * replicates, 0, sd(m$residuals)), n))$residuals
  median(apply(E, 2, function(e) {
    u <- pnorm(sort.int(e, method = "quick") / sqrt(mean(e^2)))
    -n - mean(weights * (log(u) + log1p(-rev(u))))
  }))
}

# glm.nb stops with an error on a few Poisson samples, where theta runs to infinity.
count_mimicry <- function(d, replicates) {
  X <- model.matrix(~ x + g, d); n <- nrow(X)
  as_poisson <- function(y) c(glm.fit(X, y, family = poisson()), theta = 1e9)
  as_negbinom <- function(y) tryCatch(MASS::glm.nb(y ~ X - 1), error = function(e) as_poisson(y))
  draw <- function(m) rnbinom(n, m$theta, mu = m$fitted.values)
  nll <- function(fit, y) { m <- fit(y); -sum(dnbinom(y, m$theta, mu = m$fitted.values, log = TRUE)) }
  fits <- list(as_poisson, as_negbinom)
  sapply(fits, function(fit) {
    first <- fit(d$y)
    apply(replicate(replicates, sapply(fits, nll, draw(fit(draw(first))))), 1, median)
  })
}

bootstrap_ratio <- function(d, replicates) {
  X <- model.matrix(~ x + g, d); family <- poisson()
  means <- glm.fit(X[, 1:2], d$y, family = family)$fitted.values
  median(replicate(replicates, {
    y <- rpois(nrow(X), means)
    glm.fit(X[, 1:2], y, family = family)$deviance - glm.fit(X, y, family = family)$deviance
  }))
}
