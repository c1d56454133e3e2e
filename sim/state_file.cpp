#include "state_file.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <new>

namespace gpuherd::sim {

struct StateFile::Layout {
  std::uint64_t magic = 0;
  pthread_mutex_t lock{};
  Machine machine;
};

namespace {

constexpr std::uint64_t magic = 0x6d69'732d'7570'6701;

/// Each client's lease is a lock on the byte with its number.
struct flock lease_range(int seat) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = seat, .l_len = 1};
}

bool is_leased(int fd, int seat) {
  struct flock range = lease_range(seat);
  return ::fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void* map_shared(int fd, std::size_t size) {
  if (fd < 0 || ::lseek(fd, 0, SEEK_END) != static_cast<off_t>(size)) return nullptr;
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

void init_robust_lock(pthread_mutex_t& lock) {
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&lock, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
}

}  // namespace

std::unique_ptr<StateFile> StateFile::open(const char* path) {
  if (path == nullptr) return nullptr;
  const int fd = ::open(path, O_RDWR | O_CLOEXEC);
  auto* layout = static_cast<Layout*>(map_shared(fd, sizeof(Layout)));
  std::unique_ptr<StateFile> file(new StateFile(path, fd, layout));
  return layout != nullptr && layout->magic == magic ? std::move(file) : nullptr;
}

std::unique_ptr<StateFile> StateFile::create(const char* path) {
  const int fd = ::open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  std::unique_ptr<StateFile> file(new StateFile(path, fd, nullptr));
  if (fd < 0 || ::ftruncate(fd, sizeof(Layout)) != 0) return nullptr;
  void* memory = map_shared(fd, sizeof(Layout));
  if (memory == nullptr) return nullptr;
  file->layout_ = new (memory) Layout;
  init_robust_lock(file->layout_->lock);
  file->layout_->magic = magic;
  return file;
}

StateFile::~StateFile() {
  if (layout_ != nullptr) ::munmap(layout_, sizeof(Layout));
  if (fd_ >= 0) ::close(fd_);
}

Machine& StateFile::unlocked() { return layout_->machine; }

Transaction::Transaction(StateFile& file) : file_(file) {
  pthread_mutex_t* lock = &file_.layout_->lock;
  if (::pthread_mutex_lock(lock) == EOWNERDEAD) ::pthread_mutex_consistent(lock);
  sweep();
}

Transaction::~Transaction() { ::pthread_mutex_unlock(&file_.layout_->lock); }

void Transaction::sweep() const {
  Machine& machine = **this;
  const Clock::time_point now = Clock::now();
  for (int seat = 0; Client & client : machine.clients) {
    if (client.phase == Client::Phase::live && !client.foreign && !is_leased(file_.fd_, seat)) {
      machine.retire(client);
    } else if (client.phase == Client::Phase::releasing && client.released_at <= now) {
      client.phase = Client::Phase::vacant;
    }
    ++seat;
  }
}

Transaction::Seat Transaction::take_seat() const {
  const int lease = ::open(file_.path_.c_str(), O_RDWR | O_CLOEXEC);
  if (lease < 0) return {};
  for (int seat = 0; Client & client : (*this)->clients) {
    struct flock range = lease_range(seat++);
    if (client.phase == Client::Phase::vacant && ::fcntl(lease, F_OFD_SETLK, &range) == 0) {
      return {std::construct_at(&client), lease};
    }
  }
  ::close(lease);
  return {};
}

}  // namespace gpuherd::sim
