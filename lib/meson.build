regression = declare_dependency(include_directories: 'include', dependencies: [gsl, libm])
