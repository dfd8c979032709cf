from guest import bench_idle


def test_idle_guest_costs_at_most_half_of_polling(lab):
    assert bench_idle.measure(lab, seconds=120) <= 0.5
