// SYCL with no headers: clang makes a kernel of each use of an entry point.
template <typename Name, typename Body>
[[clang::sycl_kernel_entry_point(Name)]] void single_task(Body body) {
  body();
}

struct Scale;

void scale(int *value, int factor) {
  single_task<Scale>([=] { *value *= factor; });
}
