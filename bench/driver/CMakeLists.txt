add_bench_program(bench_driver cases.cpp)
add_worker(driver bench_driver)
