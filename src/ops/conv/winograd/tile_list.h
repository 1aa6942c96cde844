// The tiles of a region as a list, of which each goes one of two ways.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_LIST_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_LIST_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "src/exec/box.h"

namespace padless::internal {

// Numbers the tiles of a box in row-major order, and calls visit(run, count of those before) for
// each run of `numbers` along the last axis.
template <class Visit>
void ForEachRun(const Box& tiles, Interval numbers, const Visit& visit) {
  const int last = tiles.rank - 1;
  for (int64_t number = numbers.begin; number < numbers.end;) {
    Box run = tiles;
    int64_t rest = number;
    for (int axis = last; axis >= 0; --axis) {
      const int64_t first = tiles.ranges[axis].begin + rest % Length(tiles.ranges[axis]);
      run.ranges[axis] = {first, first + 1};
      rest /= Length(tiles.ranges[axis]);
    }
    Interval& along = run.ranges[last];
    along.end = std::min(tiles.ranges[last].end, along.begin + numbers.end - number);
    visit(std::as_const(run), number - numbers.begin);
    number += Length(along);
  }
}

// How a tile's outputs are computed.
enum class Route : uint8_t { kTransformed, kDirect };

// The tiles of a block that take one route.
class RoutedTiles {
 public:
  // The block is `numbers` of `tiles`, and `routes` has an entry for each of those.
  RoutedTiles(const Box& tiles, Interval numbers, std::span<const Route> routes, Route route)
      : tiles_(tiles),
        numbers_(numbers),
        routes_(routes),
        route_(route),
        size_(std::ranges::count(routes, route)) {}

  int64_t size() const { return size_; }

  // Calls visit(run, count of those before) for each run of them along the last axis.
  template <class Visit>
  void ForEachRun(const Visit& visit) const {
    int64_t visited = 0;
    internal::ForEachRun(tiles_, numbers_, [&](Box run, int64_t before) {
      Interval& along = run.ranges[run.rank - 1];
      const int64_t first_tile = along.begin;
      const std::span<const Route> routes = routes_.subspan(before, Length(along));
      for (auto end = routes.begin();;) {
        const auto begin = std::find(end, routes.end(), route_);
        if (begin == routes.end()) return;
        end = std::find_if(begin, routes.end(), [&](Route route) { return route != route_; });
        along = {first_tile + (begin - routes.begin()), first_tile + (end - routes.begin())};
        visit(std::as_const(run), std::exchange(visited, visited + Length(along)));
      }
    });
  }

 private:
  const Box& tiles_;
  Interval numbers_;
  std::span<const Route> routes_;
  Route route_;
  int64_t size_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TILE_LIST_H_
