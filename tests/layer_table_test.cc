// The benchmark's reader, on tables as people save them.
#include "benchmarks/layer_table.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace padless::bench {
namespace {

// All that a table says, as text.
std::string Read(const std::string& text) {
  try {
    std::string summary;
    for (const Layer& layer : ParseLayerTable(text, "t.csv").layers) {
      summary += layer.network + " " + layer.Name() + " x" + std::to_string(layer.count) +
                 " padding " + std::to_string(static_cast<int>(layer.padding.kind));
      for (const Pads pads : layer.padding.pads)
        summary += " " + std::to_string(pads.lo) + ":" + std::to_string(pads.hi);
      summary += ";";
    }
    return summary;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

const std::string kHeader =
    "network,op,height,width,in_channels,out_channels,kernel_h,kernel_w,padding,count\n";

TEST(LayerTable, ReadsTheSameLayerHoweverItWasSaved) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long tables are split over lines.
  for (const std::string& text : std::vector<std::string>{
           kHeader + "net,conv,8,9,3,16,1,7,0:1:2:3,2\n",
           "\xEF\xBB\xBF" + kHeader + "net,conv,8,9,3,16,1,7,0:1:2:3,2",
           "Layers of \"net\", saved in May\n\n" + kHeader +
               "\n,,,\nnet,conv,8,9,3,16,1,7,0:1:2:3,2\n\n",
           kHeader + "\"net\",\"conv\",\"8\", 9 ,3.0,1.6E+01,1,7,\"0:1:2:3\",2,,\r\n",
           "Network;OP;Height;Width;In Channels;Out "
           "Channels;Kernel_H;Kernel_W;Padding;Count\r\nnet;CONV;8;9;3;16;1;7;0:1:2:3;2\r\n",
           "count\tnote\tpadding\tkernel_w\tkernel_h\tout_channels\tin_"
           "channels\twidth\theight\tnetwork\r2\t\"a,\nb\"\t0:1:2:3\t7\t1\t16\t3\t9\t8\tnet\r"}) {
    EXPECT_EQ(Read(text), "net conv 1x7 8x9 3>16 x2 padding 3 0:1 2:3;") << text;
  }
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

TEST(LayerTable, OptionalColumnsHaveDefaults) {
  EXPECT_EQ(Read("op,height,width,in_channels,kernel_h,kernel_w\nmax_pool,8,8,4,2,2\n"),
            "layers maxpool 2x2 8x8 4 x1 padding 0;");
}

TEST(LayerTable, ReportsABadCellByLineAndColumn) {
  const auto error = [](const std::string& row) { return Read("title\r\n\r\n" + kHeader + row); };
  EXPECT_EQ(error("net,conv,8,9.5,3,16,1,7,same,1"),
            "t.csv, line 4, column 4 (width): \"9.5\" must be a whole number from 1 to 16777216");
  EXPECT_EQ(error("\nnet,dense,8,9,3,16,1,7,same,1\n"),
            "t.csv, line 5, column 2 (op): \"dense\" must be one of conv, conv_transpose, "
            "max_pool, avg_pool");
  EXPECT_EQ(error("net,conv,8,9,3,16,1,7,1:1,1"),
            "t.csv, line 4, column 9 (padding): \"1:1\" must be valid, same, same_lower or "
            "top:bottom:left:right");
  EXPECT_EQ(error("net,conv,8,9,3,16,1,7"),
            "t.csv, line 4, column 9 (padding): is missing: the row ends early");
  EXPECT_EQ(error("net,conv,8,9,3,16,1,7,same,1,2"),
            "t.csv, line 4, column 11: \"2\" is past the header's last column");
  EXPECT_EQ(error(""), "t.csv: there is no layer below the header");
  EXPECT_EQ(Read("op,height\nconv,8\n"), "t.csv, line 2: the table needs a column named width");
}

TEST(LayerTable, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(CsvLine({"a", "b,c", "d\"e", ""}), "a,\"b,c\",\"d\"\"e\",\n");
}

}  // namespace
}  // namespace padless::bench
