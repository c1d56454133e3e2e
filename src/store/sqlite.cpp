#include "store/sqlite.hpp"

#include <fcntl.h>

#include <sqlite3.h>

#include "base/files.hpp"

namespace gpuherd::store {
namespace {

void check(sqlite3* connection, int code) {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
    throw DatabaseError(sqlite3_errmsg(connection));
}

/// SQLite's own file layer, but for taking a path as it is given. It would otherwise resolve links, and
/// then refuse a path of over 512 bytes.
const char* literal_paths() {
  static sqlite3_vfs layer = [] {
    sqlite3_vfs copy = *sqlite3_vfs_find(nullptr);
    copy.zName = "literal-paths";
    copy.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
      sqlite3_snprintf(size, full, "%s", path);
      return SQLITE_OK;
    };
    return copy;
  }();
  sqlite3_vfs_register(&layer, /*makeDflt=*/0);
  return layer.zName;
}

}  // namespace

Rows::~Rows() {
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Rows::next() {
  const int code = sqlite3_step(statement_);
  check(sqlite3_db_handle(statement_), code);
  return code == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return {text, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::bind(int index, std::int64_t value) { sqlite3_bind_int64(statement_, index, value); }

void Rows::bind(int index, double value) { sqlite3_bind_double(statement_, index, value); }

void Rows::bind(int index, std::string_view value) {
  sqlite3_bind_text64(statement_, index, value.data(), value.size(), SQLITE_STATIC, SQLITE_UTF8);
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path) {
  const std::size_t name = path.rfind('/');
  Result<Fd> folder = open_file(path.substr(0, name + 1), O_PATH | O_DIRECTORY);
  if (!folder) throw DatabaseError(folder.error().message);
  folder_ = *std::move(folder);

  sqlite3* connection = nullptr;
  const std::string short_path = strfmt("/proc/self/fd/{}{}", folder_.get(), path.substr(name));
  const int code =
      sqlite3_open_v2(short_path.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, literal_paths());
  connection_.reset(connection);
  check(connection, code);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::allow_writes() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

void Database::sync_log() {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  // If this fails, so will the next commit, which says why.
  if (log != nullptr && log->pMethods != nullptr) log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
}

void Database::execute(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* fresh = nullptr;
    check(connection_.get(),
          sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &fresh, nullptr));
    statement.reset(fresh);
  }
  return statement.get();
}

}  // namespace gpuherd::store
