#include "simulation/disk.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>

#include <sqlite3.h>

#include "base/files.hpp"
#include "simulation/host.hpp"
#include "simulation/threads.hpp"

namespace gpuherd::simulation {
namespace {

sqlite3_vfs* real_layer = nullptr;
/// SQLite's own methods, by our copy of them. A database and its log have different ones.
std::map<const sqlite3_io_methods*, const sqlite3_io_methods*> real_methods;

const sqlite3_io_methods& real(const sqlite3_file* file) { return *real_methods.at(file->pMethods); }

std::string file_name(const char* path) { return std::filesystem::path(path).filename(); }

}  // namespace

Disk::Disk() {
  if (real_layer == nullptr) install();
}

void Disk::install() {
  real_layer = sqlite3_vfs_find(nullptr);
  static sqlite3_vfs layer = *real_layer;
  layer.zName = "simulated";
  layer.xOpen = [](sqlite3_vfs*, const char* path, sqlite3_file* file, int flags, int* granted) {
    if (!Host::get().daemon_lives()) return SQLITE_CANTOPEN;
    if (const int code = real_layer->xOpen(real_layer, path, file, flags, granted); code != SQLITE_OK)
      return code;
    static std::map<const sqlite3_io_methods*, sqlite3_io_methods> copies;
    sqlite3_io_methods& ours = copies[file->pMethods] = *file->pMethods;
    ours.xWrite = [](sqlite3_file* it, const void* bytes, int size, sqlite3_int64 offset) {
      return get().write(it, bytes, size, offset);
    };
    ours.xSync = [](sqlite3_file* it, int) { return get().sync(it); };
    ours.xTruncate = [](sqlite3_file* it, sqlite3_int64 size) {
      return Host::get().daemon_lives() ? real(it).xTruncate(it, size) : SQLITE_IOERR;
    };
    real_methods[&ours] = std::exchange(file->pMethods, &ours);
    get().names_[file] = file_name(path);
    return SQLITE_OK;
  };
  layer.xDelete = [](sqlite3_vfs*, const char* path, int) {
    if (!Host::get().daemon_lives()) return SQLITE_IOERR;
    get().unsynced_.erase(file_name(path));
    return real_layer->xDelete(real_layer, path, 0);
  };
  sqlite3_vfs_register(&layer, /*makeDflt=*/1);
}

int Disk::write(sqlite3_file* file, const void* bytes, int size, std::int64_t offset) {
  if (!Host::get().daemon_survives("in a commit", 600)) return SQLITE_IOERR;
  if (full) return count("writes to a full disk"), SQLITE_FULL;
  sqlite3_int64 file_size = 0;
  real(file).xFileSize(file, &file_size);
  std::string old(static_cast<std::size_t>(std::clamp<std::int64_t>(file_size - offset, 0, size)), '\0');
  if (!old.empty()) real(file).xRead(file, old.data(), static_cast<int>(old.size()), offset);
  unsynced_[names_.at(file)].push_back({file_size, offset, std::move(old)});
  const std::string_view written(static_cast<const char*>(bytes), static_cast<std::size_t>(size));
  for (auto& [text, where] : followed_) {
    if (where.file.empty() && written.find(text) != std::string_view::npos) where.file = names_.at(file);
  }
  return real(file).xWrite(file, bytes, size, offset);
}

int Disk::sync(sqlite3_file* file) {
  sleep_in_thread(dice().delay(10ms));
  if (!Host::get().daemon_survives("in a commit", 150)) return SQLITE_IOERR;
  if (sabotaged(Sabotage::false_sync)) return SQLITE_OK;
  unsynced_.erase(names_.at(file));
  for (auto& [text, where] : followed_) where.synced |= where.file == names_.at(file);
  return SQLITE_OK;
}

bool Disk::could_lose(const std::string& text) const {
  return followed_.contains(text) && !followed_.at(text).synced;
}

void Disk::lose_power() {
  for (auto& [text, where] : followed_) where.file.clear();
  for (const auto& [name, writes] : std::exchange(unsynced_, {})) {
    const Fd file = *open_file(strfmt("{}/{}", Host::get().state(), name), O_WRONLY);
    for (const auto& [file_size, offset, bytes] : std::views::reverse(writes)) {
      GPUHERD_CHECK(::pwrite(file.get(), bytes.data(), bytes.size(), offset) == std::ssize(bytes));
      GPUHERD_CHECK(::ftruncate(file.get(), file_size) == 0);
    }
  }
}

}  // namespace gpuherd::simulation
