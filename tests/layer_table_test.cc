// The benchmark's reader, on tables as people save them, and its check of results.
#include "benchmarks/layer_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "benchmarks/check.h"
#include "benchmarks/csv_text.h"
#include "benchmarks/sweep.h"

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

const std::string kColumns = "height,width,in_channels,out_channels,kernel_h,kernel_w";
const std::string kRow = "8,8,4,4,3,3";
const std::string kPlain = "layers conv 3x3 8x8 4 x1 padding 0;";
const std::string kQuoteAdvice = R"(; close it, or write a cell such as "5 inch as """5 inch")";

TEST(LayerTable, RefusesAnUnclosedQuote) {
  const std::string first = kColumns + ",note\n" + kRow + ",fine\n" + kRow;
  const std::string error =
      "t.csv, line 3: a quote opens a cell and is never closed" + kQuoteAdvice;
  EXPECT_EQ(Read(first + ",\"5 inch\n" + kRow + ",x\n"), error);
  EXPECT_EQ(Read(first + ",\"5\" inch\r\n" + kRow + ",x"), error);
  EXPECT_EQ(Read(first + ",\""), error);
  EXPECT_EQ(Read("\"5 inch\n" + first),
            "t.csv, line 2: a quote on or above this line opens a cell that swallows the header" +
                kQuoteAdvice);
}

TEST(LayerTable, RefusesRowsBetweenStrayQuotes) {
  const auto error = [](int first, int last) {
    return "t.csv, line " + std::to_string(first) +
           ": a quote opens a cell that swallows the rows up to line " + std::to_string(last) +
           kQuoteAdvice;
  };
  const std::string opening = kColumns + ",note\n" + kRow + ",\"5 inch\n";
  EXPECT_EQ(Read(opening + kRow + ",x\n" + kRow + ",7 inch\"\n" + kRow + ",y\n"), error(2, 4));
  EXPECT_EQ(Read(opening + kRow + ",\"a, b\"\n"), error(2, 3));
  EXPECT_EQ(Read(kColumns + ",note\r" + kRow + ",\"\r" + kRow + ",\"\r"), error(2, 3));  // Dittos.
  EXPECT_EQ(Read("note," + kColumns + "\n\"5 inch," + kRow + "\n7 inch\"," + kRow), error(2, 3));
  EXPECT_EQ(Read(kColumns + ",\"note\n" + kRow + ",7 inch\"\n" + kRow + ",y\n"), error(1, 2));
}

TEST(LayerTable, KeepsNotesWithQuotesAndLineEnds) {
  const auto note = [](const std::string& cell) {
    const LayerTable table =
        ParseLayerTable(kColumns + ",note\n" + kRow + "," + cell + "\n" + kRow, "t.csv");
    EXPECT_EQ(table.layers.size(), 2U) << cell;
    return table.layers[0].cells.back();
  };
  EXPECT_EQ(note("5\" disk"), "5\" disk");
  EXPECT_EQ(note(R"("""5 inch")"), "\"5 inch");
  EXPECT_EQ(note("\"tried\n1, 2, 4\na, b, c, d, e, f, g\""), "tried\n1, 2, 4\na, b, c, d, e, f, g");
}

std::string ReadWith(const std::string& columns, const std::string& cells) {
  return Read(kColumns + "," + columns + "\n" + kRow + "," + cells + "\n");
}

TEST(LayerTable, RefusesAParameterUnderAnotherName) {
  EXPECT_EQ(ReadWith("stride", "2"),
            "t.csv, line 2, column 7 (stride): \"2\" would be ignored; give it under stride_h and "
            "stride_w, or rename the column to note_stride if it is only a note");
  const std::vector<std::array<const char*, 3>> cases = {
      {"Strides", "\"(2, 2)\"", "under stride_h"},
      {"strideH", "2", "under stride_h"},
      {"Stride (px)", "1x2", "under stride_h"},
      {"stride_h,stride_x", "2,2", "under stride_h"},
      {"stride_h,stride_w,stride", "1,1,2", "under stride_h"},
      {"dilation", "2.0", "under dilation_h"},
      {"dilation_rate", "2", "under dilation_h"},
      {"kernel", "5x5", "under kernel_h"},
      {"kernel_d", "5", "under kernel_h"},
      {"group", "4", "under groups"},
      {"num_groups", "2", "under groups"},
      {"depthwise", "TRUE", "under groups"},
      {"pad", "1", "under padding"},
      {"pad", "SAME", "under padding"},
      {"pads", "[0 0 1 1]", "under padding"},
      {"padding_top", "1", "under padding"},
      {"padding,pad_h", "valid,1", "under padding"},
      {"auto_pad", "SAME_UPPER", "under padding"},
      {"padding_mode", "reflect", "under border"},
      {"batch_size", "8", "under batch"},
      {"type", "MaxPool", "under op"},
      {"transposed", "1", "under op"},
      {"upsampling", "2", "under upsample"},
      {"repeats", "3", "under count"},
      {"Border*", "wrap", "under border"},
      {"output_padding", "1", "no such parameter"},
      {"ceil_mode", "true", "no such parameter"}};
  for (const auto& [columns, cells, advice] : cases) {
    EXPECT_NE(ReadWith(columns, cells).find(advice), std::string::npos) << columns;
  }
}

TEST(LayerTable, CarriesColumnsThatChangeNothing) {
  const std::vector<std::array<const char*, 2>> cases = {
      {"stride,dilation,group,pad,batch_size", "1,1x1,1.0,0,"},
      {"kernel,kernels", "3x3,64"},
      {"kernel,group,type,mode", "jit_avx2,stage 2,float,fast"},
      {"note_stride,output_stride,padless_us,peer_us", "2,16,3.5,4"},
      {"padding_mode,ceil_mode,output_padding", "zeros,false,0"}};
  for (const auto& [columns, cells] : cases) EXPECT_EQ(ReadWith(columns, cells), kPlain) << columns;
  EXPECT_EQ(ReadWith("stride_h,stride_w,stride", "2,1,2x1"),
            "layers conv 3x3/2x1 8x8 4 x1 padding 0;");
  EXPECT_EQ(ReadWith("padding,pad", "same,1"), "layers conv 3x3 8x8 4 x1 padding 1;");
}

TEST(LayerTable, RefusesARowOfTotals) {
  const std::string two = "network," + kColumns + "\n," + kRow + "\n," + kRow + "\n";
  EXPECT_EQ(Read(two + "Total,16,16,8,8,6,6"),
            "t.csv, line 4: this row holds totals; remove it, or give its op if it is a layer");
  EXPECT_EQ(Read(two + "total," + kRow), kPlain + kPlain + "total conv 3x3 8x8 4 x1 padding 0;");
}

TEST(LayerTable, WritesNoFormulas) {
  EXPECT_EQ(CsvLine({"=1+1", "+a", "-a", "@a", "=a,b", "a;=b", "-2.5", "-", "a=b", "'a"}),
            "'=1+1,'+a,'-a,'@a,\"'=a,b\",\"a;=b\",-2.5,-,a=b,'a\n");
}

TEST(LayerTable, ReadsBackTheNamesThatItWrote) {
  for (const std::string name :
       {"=1+1", "'=1+1", "''@a", "'a", "-1", "'-1", "-inf", "\"a", "+a,\"b\"", "a\n=b"}) {
    const std::vector<std::string> header = {"network",      "height",   "width",    "in_channels",
                                             "out_channels", "kernel_h", "kernel_w", name};
    const LayerTable table = ParseLayerTable(
        CsvLine(header) + CsvLine({name, "8", "8", "4", "4", "3", "3", ""}), "t.csv");
    EXPECT_EQ(table.header, header);
    EXPECT_EQ(table.layers.at(0).network, name);
  }
}

// A global average over a million pixels.
class Check : public ::testing::Test {
 protected:
  static constexpr int64_t kSide = 1024;

  std::string Verdict(double ours, const std::vector<double>& theirs) const {
    const Shape shape = {1, 1, 1, 1};
    std::vector<Contender> peers;
    peers.reserve(theirs.size());
    for (const double value : theirs)
      peers.push_back({nullptr, [=] { return testing::Array(shape, value); }});
    try {
      CheckOutputs(problem, testing::Array(shape, ours), peers);
      return "fine";
    } catch (const std::runtime_error& error) {
      const std::string message = error.what();
      return message.substr(0, message.find(" differs"));
    }
  }

  double MeanOfFirst(int64_t count) const {
    const auto first = problem.input.values.begin();
    return std::accumulate(first, first + count, 0.0) / static_cast<double>(count);
  }

  const testing::Problem problem = MakeProblem(
      ParseLayerTable("op," + kColumns + "\navg_pool,1024,1024,1,1,1024,1024", "t.csv").layers[0],
      ElementKind::kFloat, Rounding::kFp32);
  const double exact = MeanOfFirst(kSide * kSide);
  // As a plain float sum is off: by an epsilon of the inputs, which are far larger than their mean.
  const double rounded = exact + 1.2e-7;
};

TEST_F(Check, LetsTheReferenceSettleAPeersRounding) {
  ASSERT_GT(rounded - exact, 2e-5 * std::abs(exact));
  EXPECT_EQ(Verdict(exact, {exact, rounded}), "fine");
}

TEST_F(Check, GivesPadlessNoSuchAllowance) {
  EXPECT_EQ(Verdict(rounded, {exact}), "padless");
  EXPECT_EQ(Verdict(rounded, {}), "padless");
}

TEST_F(Check, NoticesAPeerThatComputesSomethingElse) {
  EXPECT_EQ(Verdict(exact, {exact, MeanOfFirst((kSide - 1) * kSide)}), "the peer");
  EXPECT_EQ(Verdict(exact, {std::nan("")}), "the peer");
}

TEST(Sweep, ASeedGivesTheSameLayersOfEveryKind) {
  const auto names = [](uint64_t seed) {
    std::vector<std::string> list;
    for (const Layer& layer : RandomLayers(500, seed).layers) list.push_back(layer.Name());
    return list;
  };
  const std::vector<std::string> first = names(1);
  EXPECT_EQ(first.size(), 500U);
  EXPECT_EQ(first, names(1));
  EXPECT_NE(first, names(2));
  for (const char* word : {"dwconv", "deconv", "maxpool", "avgpool", " g", " 1x1000 ", "wrap"}) {
    const auto has_word = [word](const std::string& name) {
      return name.find(word) != std::string::npos;
    };
    EXPECT_TRUE(std::any_of(first.begin(), first.end(), has_word)) << word;
  }
}

}  // namespace
}  // namespace padless::bench
