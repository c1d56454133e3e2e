#include "search/gp/climb.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "search/gp/minimise.hpp"

namespace gpuherd::search::gp {
namespace {

constexpr int far_points = 256;
constexpr int near_points = 128;
constexpr std::size_t far_climbs = 4;
constexpr std::size_t near_climbs = 2;
constexpr int max_rounds = 5;
constexpr int max_slide_evaluations = 60;
constexpr double first_slide = 0.05;
constexpr double slide_gain = 1e-3;
/// A point near a leader differs from it on about this many axes, besides one that always does.
constexpr double changed_axes = 2;
constexpr double shortest_nudge = 0.003;
constexpr double longest_nudge = 0.3;

struct Candidate {
  Point point;
  double worth = 0;
};

void sort_best_first(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::worth);
}

class Climber {
 public:
  Climber(const Axes& axes, const std::vector<Aim>& aims, int evaluations, Random& random)
      : axes_(axes), aims_(aims), random_(random), left_(evaluations) {}

  /// Every point that it scored, best first. The peaks may be closed, and then the slopes are wanted.
  std::vector<Candidate> explore(std::vector<Point> leaders) && {
    for (Point& leader : leaders) fill_unreached(leader);
    const int share = left_ / 4;
    std::vector<Point> starts;
    if (!leaders.empty()) {
      starts.push_back(leaders.front());
      // The lower of two draws favours the better leaders.
      const auto leader = [&] {
        return leaders[std::min(random_.index(leaders.size()), random_.index(leaders.size()))];
      };
      survey(std::min(near_points, share), near_climbs, starts, [&] { return near(leader()); });
    }
    survey(std::min(far_points, share), far_climbs, starts, [&] { return anywhere(); });
    for (Point& start : starts) climb(score(std::move(start)));
    sort_best_first(seen_);
    return std::move(seen_);
  }

 private:
  Candidate score(Point point) {
    --left_;
    const double value = worth(aims_, axes_.site_of(point));
    return seen_.emplace_back(
        Candidate{std::move(point), std::isnan(value) ? -std::numeric_limits<double>::infinity() : value});
  }

  /// Scores `count` points, and adds the best `kept` to `starts`.
  void survey(int count, std::size_t kept, std::vector<Point>& starts, const std::function<Point()>& draw) {
    std::vector<Candidate> drawn;
    for (int turn = 0; turn < count; ++turn) drawn.push_back(score(draw()));
    sort_best_first(drawn);
    const auto repeats = std::ranges::unique(drawn, {}, &Candidate::worth);
    drawn.erase(repeats.begin(), repeats.end());
    for (std::size_t at = 0; at < std::min(kept, drawn.size()); ++at)
      starts.push_back(std::move(drawn[at].point));
  }

  /// A change of option may bring these dimensions in, so they need values.
  void fill_unreached(Point& point) {
    const Point given = point;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (!axes_.reaches(given, axis)) point[axis] = axes_.draw(axis, random_);
    }
  }

  Point anywhere() {
    Point point(axes_.size());
    for (std::size_t axis = 0; axis < point.size(); ++axis) point[axis] = axes_.draw(axis, random_);
    return point;
  }

  Point near(Point point) {
    const Vector site = axes_.site_of(point);
    const double nudge = shortest_nudge * std::pow(longest_nudge / shortest_nudge, random_.uniform());
    const std::size_t certain = random_.index(point.size());
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if (axis != certain && random_.uniform() * static_cast<double>(point.size()) > changed_axes) continue;
      if (axes_.reaches(point, axis) && axes_.is_smooth(axis, point[axis])) {
        const Interval room = axes_.room_around(axis, site[axis]);
        point[axis] =
            axes_.value_at(axis, std::clamp(site[axis] + nudge * random_.normal(), room.low, room.high));
      } else {
        point[axis] = axes_.draw(axis, random_);
      }
    }
    return point;
  }

  void climb(Candidate here) {
    for (int round = 0; round < max_rounds && left_ > 0; ++round) {
      slide(here);
      if (!hop(here)) return;
    }
  }

  /// Follows the gradient on the smooth axes. Measured in length scales, they are all about equally steep.
  void slide(Candidate& here) {
    Vector site = axes_.site_of(here.point);
    std::vector<std::size_t> moving;
    Vector lengths;
    Vector start;
    std::vector<Interval> box;
    for (std::size_t axis = 0; axis < site.size(); ++axis) {
      if (!axes_.reaches(here.point, axis) || !axes_.is_smooth(axis, here.point[axis])) continue;
      const double length = 1 / std::sqrt(aims_.front().process.kernel().stiffness[axis]);
      const Interval room = axes_.room_around(axis, site[axis]);
      moving.push_back(axis);
      lengths.push_back(length);
      start.push_back(site[axis] / length);
      box.push_back({room.low / length, room.high / length});
    }
    if (moving.empty()) return;

    const auto cost = [&](const Vector& place, Vector& slopes) {
      --left_;
      for (std::size_t at = 0; at < moving.size(); ++at) site[moving[at]] = place[at] * lengths[at];
      Vector gradient(site.size());
      const double value = worth(aims_, site, &gradient);
      for (std::size_t at = 0; at < moving.size(); ++at) slopes[at] = -gradient[moving[at]] * lengths[at];
      return -value;
    };
    const Vector end =
        minimise(cost, start, box, {std::min(left_, max_slide_evaluations), first_slide, slide_gain});
    Point point = here.point;
    for (std::size_t at = 0; at < moving.size(); ++at) {
      if (end[at] != start[at]) point[moving[at]] = axes_.value_at(moving[at], end[at] * lengths[at]);
    }
    move_if_better(here, std::move(point));
  }

  /// Gives each choice and stepped number in turn its best alternative. Returns whether any was better.
  bool hop(Candidate& here) {
    const double before = here.worth;
    // Evaluations may run out, and it should not always be the same axes that go without.
    const std::size_t first = random_.index(axes_.size());
    for (std::size_t turn = 0; turn < axes_.size() && left_ > 0; ++turn) {
      const std::size_t axis = (first + turn) % axes_.size();
      if (!axes_.reaches(here.point, axis)) continue;
      for (const double value : axes_.alternatives(axis, here.point[axis], random_)) {
        Point point = here.point;
        point[axis] = value;
        move_if_better(here, std::move(point));
      }
    }
    return here.worth > before;
  }

  void move_if_better(Candidate& here, Point point) {
    if (Candidate there = score(std::move(point)); there.worth > here.worth) here = std::move(there);
  }

  const Axes& axes_;
  const std::vector<Aim>& aims_;
  Random& random_;
  int left_;
  std::vector<Candidate> seen_;
};

}  // namespace

std::optional<Point> worthiest(const Axes& axes, const std::vector<Aim>& aims, std::vector<Point> leaders,
                               int evaluations, Random& random, const Model::Filter& is_open) {
  for (Candidate& candidate : Climber(axes, aims, evaluations, random).explore(std::move(leaders))) {
    if (is_open(candidate.point)) return std::move(candidate.point);
  }
  return std::nullopt;
}

}  // namespace gpuherd::search::gp
