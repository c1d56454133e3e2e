#include "nni/records.hpp"

#include <pwd.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <thread>

#include <sqlite3.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/time.hpp"

namespace gpuherd::nni {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_manifest_bytes = std::size_t{16} << 20;
/// NNI counts a lock that is older than this as abandoned.
constexpr Duration lock_lifetime = 2s;
constexpr Duration lock_pause = 20ms;
constexpr int lock_tries = 250;
constexpr int database_patience_ms = 5000;

std::string manifest_path() {
  const passwd* account = environment_variable("HOME") ? nullptr : ::getpwuid(::getuid());
  return environment_variable("HOME").value_or(account != nullptr ? account->pw_dir : "") +
         "/nni-experiments/.experiment";
}

/// NNI's lock on the manifest: each holder makes a file of its own beside it.
class ManifestLock {
 public:
  explicit ManifestLock(const fs::path& manifest)
      : own_(strfmt("{}.lock.{}", manifest.string(), ::getpid())) {
    // The file is made before the others are looked for, so that two who come at once see each other.
    for (int tries = 1; write_file(own_, "") && has_rival() && tries < lock_tries; ++tries) {
      ::unlink(own_.c_str());
      std::this_thread::sleep_for(lock_pause + Duration(random_bits() % lock_pause.count()));
    }
  }
  ~ManifestLock() { ::unlink(own_.c_str()); }
  ManifestLock(const ManifestLock&) = delete;
  ManifestLock& operator=(const ManifestLock&) = delete;

 private:
  [[nodiscard]] bool has_rival() const {
    std::error_code error;
    for (fs::directory_iterator entry(own_.parent_path(), error), end; entry != end; entry.increment(error)) {
      if (entry->path() != own_ && entry->path().stem() == own_.stem() &&
          entry->last_write_time(error) > fs::file_time_type::clock::now() - lock_lifetime) {
        return true;
      }
    }
    return false;
  }

  fs::path own_;
};

Result<Json> read_locked(const std::string& path) {
  Result<Json> manifest = parse_json(GPUHERD_TRY(read_file(path, max_manifest_bytes)));
  if (!manifest || !manifest->is_object()) return failure("{} is damaged", path);
  return manifest;
}

std::string database_in(const std::string& folder) { return folder + "/db/nni.sqlite"; }

/// The first column of the last row that the statements give.
Result<std::string> execute(const std::string& path, int mode, const char* statements) {
  sqlite3* opened = nullptr;
  const int code = ::sqlite3_open_v2(path.c_str(), &opened, mode, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, ::sqlite3_close);
  const auto keep = [](void* answer, int, char** values, char**) {
    *static_cast<std::string*>(answer) = values[0] != nullptr ? values[0] : "";
    return 0;
  };
  std::string answer;
  if (code == SQLITE_OK && ::sqlite3_busy_timeout(opened, database_patience_ms) == SQLITE_OK &&
      ::sqlite3_exec(opened, statements, keep, &answer, nullptr) == SQLITE_OK) {
    return answer;
  }
  return failure("{}: {}", path, ::sqlite3_errmsg(opened));
}

}  // namespace

Result<Json> read_manifest() {
  const std::string path = manifest_path();
  const ManifestLock lock(path);
  return read_locked(path);
}

Status amend_manifest(const std::string& id, const Json& changes) {
  const std::string path = manifest_path();
  const ManifestLock lock(path);
  Json manifest = GPUHERD_TRY(read_locked(path));
  Json& entry = manifest[id];
  if (!entry.is_object() || entry["pid"] != ::getpid()) return {};
  entry.update(changes);
  // On a full disk, writing in place would lose every experiment's entry.
  const std::string draft = path + ".gpuherd";
  GPUHERD_TRY(write_file(draft, json_text(manifest, 4)));
  if (::rename(draft.c_str(), path.c_str()) != 0) return os_failure("cannot replace {}", path);
  return {};
}

bool has_record(const std::string& folder) { return ::access(database_in(folder).c_str(), F_OK) == 0; }

Result<Record> read_record(const std::string& folder) {
  const Result<std::string> text =
      execute(database_in(folder), SQLITE_OPEN_READONLY, "SELECT gpuherd FROM ExperimentProfile");
  const Result<Json> json = text ? parse_json(*text) : text.error();
  if (!json) {
    return failure(
        "gpuherd has no record of this experiment ({}); if NNI's own manager ran it, leave out `gpuherd nni "
        "--`",
        json.error().message);
  }
  return Record{json->at("config"), json->at("revision"), json->at("sweep"), json->at("submitted_at"),
                json->at("stopped_seconds")};
}

Status write_record(const std::string& folder, const std::string& id, const Record& record) {
  const Json own{{"config", record.config},
                 {"revision", record.revision},
                 {"sweep", record.sweep},
                 {"submitted_at", record.submitted_at},
                 {"stopped_seconds", record.stopped_seconds}};
  const std::unique_ptr<char, void (*)(void*)> statements(
      ::sqlite3_mprintf(
          "BEGIN;"
          "CREATE TABLE IF NOT EXISTS ExperimentProfile (id PRIMARY KEY, revision, params, gpuherd);"
          "REPLACE INTO ExperimentProfile VALUES (%Q, %lld, %Q, %Q);"
          "COMMIT",
          id.c_str(), static_cast<sqlite3_int64>(record.revision), json_text(record.config).c_str(),
          json_text(own).c_str()),
      ::sqlite3_free);
  GPUHERD_TRY(make_folders(folder + "/db"));
  GPUHERD_TRY(execute(database_in(folder), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, statements.get()));
  return {};
}

}  // namespace gpuherd::nni
