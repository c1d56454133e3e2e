#include "keeper/spool.hpp"

#include <cmath>
#include <limits>

#include "keeper/bell.hpp"
#include "keeper/record_format.hpp"
#include "keeper/recorder.hpp"
#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

using output::Progress;
using output::Report;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double infinity = std::numeric_limits<double>::infinity();

class Record : public Rig {
 protected:
  void append(std::string_view text) const {
    ASSERT_TRUE(write_all(open_file(record_path(), O_WRONLY | O_APPEND | O_CREAT)->get(), text));
  }

  const Placed placed{Time(5s), "boot-a", Mark{4503599627370497}, {{"GPU-a", 2, 6_GiB, false}}};
};

TEST_F(Record, KeepsTheStoredFormatOfEveryEntry) {
  const std::vector<Entry> expected{
      placed,
      Started{Time(6s), 77},
      NotStarted{"no such \"file\"", 127},
      Aborted{"disk\nfull"},
      Stopping{StopCause::client_lost},
      Report{{{"z", 0.1}, {"a", infinity}, {"b", -infinity}}, 3, true},
      Progress{4, std::nullopt, {{"loss", 2}}},
      Progress{4, 8, {}, output::Count{2, 10}},
      output::Milestone{2, 40, Time(6500ms)},
      Usage{1_KiB, 1.5, 1},
      Note{"No fence."},
      Stopping{StopCause::memory},
      Clean{.complaint = {{output::Complaint::Kind::host_memory, "MemoryError"}},
            .met_gpu_oom = true,
            .killed_for_ram = true,
            .peak_ram = 2_KiB,
            .cpu_time = 3ms},
      Exited{Time(7s), std::nullopt, 9},
      Clean{Time(8s), 1, "loader", "Killed", {"acc: ?"}},
  };
  const std::string text =
      R"({"entry":"placed","version":1,"at_us":5000000,"boot":"boot-a","mark":4503599627370497,)"
      R"("gpus":[{"uuid":"GPU-a","index":2,"reserved":6442450944,"whole":false}]}
{"entry":"started","at_us":6000000,"keeper":77}
{"entry":"not_started","message":"no such \"file\"","code":127}
{"entry":"aborted","message":"disk\nfull"}
{"entry":"stopping","cause":"client_lost"}
{"entry":"report","source":"log","values":{"z":0.1,"a":"inf","b":"-inf"},"step":3.0,"final":true}
{"entry":"progress","done":4,"total":null,"values":{"loss":2.0}}
{"entry":"progress","done":4,"total":8,"values":{},"overall":{"done":2,"total":10}}
{"entry":"milestone","at_us":6500000,"series":2,"count":40}
{"entry":"usage","ram":1024,"cores":1.5,"busy":1}
{"entry":"note","text":"No fence."}
{"entry":"stopping","cause":"memory"}
{"entry":"clean","at_us":0,"leftovers":0,"leftover_name":"","telling_line":"","nearest_lines":[],)"
      R"("complaint":"host_memory","complaint_line":"MemoryError","met_gpu_oom":true,"killed_for_ram":true,)"
      R"("peak_ram":2048,"cpu_us":3000}
{"entry":"exited","at_us":7000000,"code":null,"signal":9}
{"entry":"clean","at_us":8000000,"leftovers":1,"leftover_name":"loader","telling_line":"Killed",)"
      R"("nearest_lines":["acc: ?"]}
)";
  append(text);
  EXPECT_EQ(entries(), expected);

  std::string written;
  for (const Entry& entry : expected) written += entry_line(entry);
  EXPECT_EQ(written, text);
}

TEST_F(Record, KeepsNotANumber) {
  append(entry_line(Report{{{"loss", std::nan("")}}}));
  EXPECT_TRUE(std::isnan(await<Report>().values.at(0).number));
}

TEST_F(Record, IsLockedForAsLongAsItsDescriptorIsOpen) {
  Fd record = *create_record(record_path(), placed);
  EXPECT_FALSE(claim_record(record_path())->has_value());
  EXPECT_EQ(create_record(record_path(), placed).error().system_code, EEXIST);
  record.reset();
  EXPECT_TRUE(claim_record(record_path())->has_value());
  EXPECT_THAT(entries(), ElementsAre(Entry(placed)));
}

TEST_F(Record, GivesALineOnlyOnceItIsWhole) {
  const std::string line = entry_line(Started{Time(1s), 5});
  RecordReader reader(record_path());
  append(line.substr(0, line.size() - 1));
  EXPECT_THAT(*reader.read_more(), IsEmpty());
  EXPECT_TRUE(reader.at_end());
  append("\n");
  EXPECT_THAT(*reader.read_more(), ElementsAre(Entry(Started{Time(1s), 5})));
  EXPECT_THAT(*reader.read_more(), IsEmpty());
}

TEST_F(Record, IgnoresALineTornAnywhereAndKeepsTheNext) {
  const std::string line = entry_line(Exited{Time(1s), 0, std::nullopt});
  for (std::size_t kept = 0; kept < line.size(); ++kept, next_attempt()) {
    append(entry_line(placed) + line.substr(0, kept));
    Recorder recorder(**claim_record(record_path()), spool, order.key);
    recorder.close_torn_line();
    recorder.add(Clean{});
    recorder.close();
    EXPECT_THAT(entries(), ElementsAre(Entry(placed), Entry(Clean{}))) << kept;
  }
}

TEST_F(Record, SkipsWhatItDoesNotUnderstand) {
  append("{\"entry\":\"leased\"}\n{\"entry\":\"started\",\"at_us\":\"soon\"}\n[1]\n\n\xff\n");
  append(std::string(3 * max_entry_bytes, '\0') + '\n');
  append("{\"entry\":\"aborted\",\"message\":\"m\",\"added_later\":1}\n");
  EXPECT_THAT(entries(), ElementsAre(Entry(Aborted{"m"})));
}

TEST_F(Record, RefusesANewerVersionEveryTime) {
  append("{\"entry\":\"placed\",\"version\":2}\n");
  RecordReader reader(record_path());
  EXPECT_THAT(reader.read_more().error().message, HasSubstr("newer gpuherd"));
  EXPECT_FALSE(reader.read_more());
}

TEST_F(Record, IsReadInBoundedPieces) {
  std::string text;
  std::size_t count = 0;
  while (text.size() < 2 * max_entry_bytes) text += entry_line(Aborted{std::string(1000 + count++, 'x')});
  append(text);
  RecordReader reader(record_path());
  EXPECT_LT(reader.read_more()->size(), count);
  EXPECT_FALSE(reader.at_end());
  EXPECT_EQ(entries().size(), count);
}

using SpoolFolder = Rig;

TEST_F(SpoolFolder, ListsLiveAttemptsInOrderAndNothingElse) {
  for (const char* name : {"10.1", "9.2", "9.10", "9.0", "09.1", "9.1~", ".nfs001", "7"})
    touch(strfmt("live/{}", name));
  EXPECT_THAT(*spool.live(), ElementsAre(AttemptKey{9, 2}, AttemptKey{9, 10}, AttemptKey{10, 1}));
  EXPECT_THAT(*Spool(path("absent")).live(), IsEmpty());
}

TEST_F(SpoolFolder, ShelvesAThousandJobsTogether) {
  EXPECT_EQ(spool.record({1999, 2}), path("jobs/1/1999.2.record"));
  EXPECT_EQ(spool.log({2000, 1}), path("jobs/2/2000.1.log"));
  EXPECT_EQ(spool.job_folder(7), path("jobs/0/7"));
}

TEST_F(SpoolFolder, HasABellThatNeverBlocksARinger) {
  ring(spool.bell(), {1, 1});
  const Fd bell = *open_bell(spool.bell());
  EXPECT_THAT(read_rings(bell.get()), IsEmpty());
  for (int time = 0; time < 5000; ++time) ring(spool.bell(), {3 - time % 2, 1});
  EXPECT_THAT(read_rings(bell.get()), ElementsAre(AttemptKey{2, 1}, AttemptKey{3, 1}));
}

TEST(OrderEncoding, CarriesAnyBytesAndRefusesAPart) {
  const Order order{.command = {"", std::string("a\0\xff", 3)}, .time_limit = 3s, .files = {{"f", "\n"}}};
  const std::string bytes = encode_order(order);
  const Order read = *decode_order(bytes);
  EXPECT_EQ(read.command, order.command);
  EXPECT_EQ(read.time_limit, order.time_limit);
  EXPECT_EQ(read.files, order.files);
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode_order(bytes.substr(0, size)));
}

}  // namespace
}  // namespace gpuherd::keeper
