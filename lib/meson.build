regression = declare_dependency(dependencies: [gsl, libm])
