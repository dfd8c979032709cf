regression_include = include_directories('include')
# -fopenmp-simd needs no runtime: it only lets the loops marked in vector.h reorder their sums.
# Clang warns of each such loop that a sanitizer keeps it from vectorising.
vector_flags = cc.get_supported_arguments('-fopenmp-simd', '-fno-math-errno', '-funroll-loops')
if cc.get_id() == 'clang'
  vector_flags += '-Wno-pass-failed'
endif
regression_library = static_library('aerostat-regression',
  'barrier.c', 'bayesian_ridge.c', 'design.c', 'factor.c', 'feasible.c', 'hill.c', 'knn.c',
  'least_squares.c', 'logistic.c', 'naive_bayes.c', 'newton.c', 'polynomial.c', 'quadratic.c',
  'ransac.c', 'recency.c', 'repulsion.c', 'sgd.c', 'solve.c', 'validate.c', 'wall.c', 'workspace.c',
  c_args: [strict_warnings, vector_flags, '-DHAVE_INLINE'],
  include_directories: regression_include, dependencies: [gsl, libm], install: true)
regression = declare_dependency(link_with: regression_library,
  include_directories: regression_include, dependencies: [gsl, libm])

install_headers('include/aerostat/regression.h', subdir: 'aerostat')
import('pkgconfig').generate(regression_library,
  description: 'Weighted regression with a barrier, and classic estimators')
