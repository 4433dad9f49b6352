// Threads that throw, keep thread-local and vector state, and meet at a condition variable.
#include <condition_variable>
#include <future>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace
{
thread_local double sum;
std::mutex mutex;
std::condition_variable changed;
int turn;

void descend(int depth, int id)
{
    if (depth == 0)
        throw std::runtime_error("thread " + std::to_string(id));
    std::vector<double> values(2000, id / 3.0);
    for (double value : values)
        sum += value * depth;
    descend(depth - 1, id);
}

void work(int id)
{
    for (int round = 0; round < 40; round++) {
        try {
            descend(10, id);
        } catch (const std::runtime_error &) {
            sum /= 2;
        }
    }
    std::unique_lock<std::mutex> lock(mutex);
    changed.wait(lock, [id] { return turn == id; });
    std::cout << id << ' ' << std::hexfloat << sum << '\n';
    turn++;
    changed.notify_all();
    descend(1, id);
}
} // namespace

int main()
{
    std::vector<std::future<void>> results;
    std::string errors;

    for (int id = 0; id < 12; id++)
        results.push_back(std::async(std::launch::async, work, id));
    for (auto &result : results) {
        try {
            result.get();
        } catch (const std::exception &error) {
            errors += error.what() + std::string("\n");
        }
    }
    std::cout << errors;
    return 3;
}
