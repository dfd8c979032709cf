simulator = declare_dependency()
