#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/fd.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuherd::store {

/// The database cannot be read or written. Any statement can meet this, and the answer is always to give
/// up the whole transaction, so it is thrown. It does not leave this folder.
struct DatabaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One run of a statement. The texts that it was given must outlive it.
class Rows {
 public:
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  /// Moves to the next row, if there is one.
  bool next();

  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  friend class Database;

  template <typename... Values>
  explicit Rows(sqlite3_stmt* statement, const Values&... values) : statement_(statement) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }

  void bind(int index, std::int64_t value);
  void bind(int index, double value);
  void bind(int index, std::string_view value);
  template <typename Value>
  void bind(int index, const std::optional<Value>& value) {
    if (value) bind(index, *value);
  }

  sqlite3_stmt* statement_;
};

class Database {
 public:
  /// `path` is absolute, and of any length. Writes nothing to a file that exists, even on closing, until
  /// `allow_writes`.
  explicit Database(const std::string& path);
  void allow_writes();

  /// Puts the write-ahead log on disk. A process that was killed in a commit may have written it, and not
  /// synced it.
  void sync_log();

  /// Runs any number of statements.
  void execute(const std::string& sql);

  /// `sql` must be a literal: it is prepared once, and known by its address after that.
  template <typename... Values>
  [[nodiscard]] Rows query(const char* sql, const Values&... values) {
    return Rows(prepared(sql), values...);
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// The first column of the first row, with null and no row as 0.
  template <typename... Values>
  std::int64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  [[nodiscard]] bool in_transaction() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);

  Fd folder_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace gpuherd::store
