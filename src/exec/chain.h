// A chain: stages that feed each other, run as one. It goes through its output in bands of rows, so
// that the tensors between the stages stay in cache and never exist whole. Each link computes what
// a whole run would, so chaining changes no bits.
#ifndef PADLESS_SRC_EXEC_CHAIN_H_
#define PADLESS_SRC_EXEC_CHAIN_H_

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "src/exec/stage.h"

namespace padless::internal {

inline constexpr int kMaxLinks = 12;
inline constexpr int kMaxLinkArguments = 16;
inline constexpr int kNone = -1;

// Where a link finds an operand. With neither, the operand is absent.
struct Source {
  int link = kNone;      // The output of this link: an earlier one, or its own.
  int argument = kNone;  // One of the chain's Operands::arguments.
};

// All links have the same images, and each reads only the image that it writes. The input is read
// where the stage says, and the other operands in the place of the output.
struct Link {
  const Stage* stage;
  Box pixels;    // All of the stage's: images, rows and any other axes.
  Box elements;  // The same, with the channels as the last axis if the stage has any.
  int64_t element_size;
  Cost cost;  // Of all its pixels.

  Source input = {};
  Source residual = {};
  std::vector<Source> arguments = {};
  // The argument that takes the whole output, if it is needed after the chain. That is so for the
  // last link, and may be for the one before if the last reads each of its rows for one row only.
  int output = kNone;

  int64_t images() const { return elements.ranges[0].end; }
  int64_t rows() const { return elements.ranges[1].end; }
  int64_t channels() const { return elements.ranges[elements.rank - 1].end; }
  int64_t RowPixels() const { return elements.Volume() / images() / rows() / channels(); }
};

using RowsByLink = std::array<Interval, kMaxLinks>;

// The work for some rows of the last link.
struct Band {
  // `held` has the rows of each link's output that are at hand from the band before.
  Band(std::span<const Link> links, Interval rows, const RowsByLink& held = {});

  RowsByLink needed = {};
  RowsByLink missing = {};  // The end of those, which is not held.
};

// Threads share out the last link's rows in units, and a band has a few of those.
struct BandSize {
  int64_t unit_rows;
  int64_t units;
};

// Its pixels are the images, it has one channel, and it finds all its operands among the arguments.
class ChainStage final : public Stage {
 public:
  // The links' stages must outlive it.
  ChainStage(std::vector<Link> links, BandSize band);

  Box pixels() const { return {1, links_.back().elements.ranges}; }
  int64_t band_rows() const {
    return std::min(band_.units * band_.unit_rows, links_.back().rows());
  }

  Cost CostOf(const Box& pixels) const override;

 private:
  // Room for a band of one link's output.
  struct Store {
    ScratchArray<char> memory;
    int64_t pixel_bytes = 0;
  };

  int64_t row_shift() const { return links_.back().cost.row_shift; }
  int64_t units() const { return CeilDiv(links_.back().rows() + row_shift(), band_.unit_rows); }
  Interval RowsOf(Interval units) const;
  void AddStores();

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override;
  void ComputeBands(int64_t image, Interval units, const Operands& operands, Scratch scratch) const;
  Operand MakeRoom(size_t link, int64_t image, const Band& band, Interval& held,
                   Scratch scratch) const;

  std::vector<Link> links_;
  BandSize band_;
  ScratchArray<char> link_scratch_;
  std::array<Store, kMaxLinks> stores_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_CHAIN_H_
