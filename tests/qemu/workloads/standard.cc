// Containers, statics, thread-local objects and exceptions. With an argument, one goes uncaught.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace shop
{

template <class T> __attribute__((noinline)) T cheapest(T count)
{
    std::vector<T> prices;

    for (T i = 0; i < count; i++)
        prices.push_back(i * 7919 % 1000 + 1);
    std::sort(prices.begin(), prices.end());
    return prices.at(0);
}

} // namespace shop

int main(int argc, char **)
{
    static std::map<std::string, std::shared_ptr<long>> found;
    thread_local const std::string name = "cheapest";

    found[name] = std::make_shared<long>(shop::cheapest(100000L));
    std::printf("%s %ld\n", found.begin()->first.c_str(), *found.begin()->second);
    try {
        shop::cheapest(0L);
    } catch (const std::out_of_range &) {
        std::puts("caught");
        if (argc > 1)
            throw;
    }
}
