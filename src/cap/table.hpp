#pragma once

#include <cstdint>
#include <cstdlib>
#include <new>
#include <optional>

namespace gpuherd::cap {

/// A hash table on `malloc`, since there is no C++ runtime. It has no destructor, because programs free
/// GPU memory from theirs.
template <typename Value>
class Table {
 public:
  using Key = std::uint64_t;

  [[nodiscard]] Value* find(Key key) {
    Node* node = size_ == 0 ? nullptr : *link_to(key);
    return node == nullptr ? nullptr : &node->value;
  }

  /// `key` must be new. Null if the host is out of memory.
  Value* add(Key key, const Value& value) {
    if (size_ == bucket_count_ && !grow()) return nullptr;
    void* memory = std::malloc(sizeof(Node));
    if (memory == nullptr) return nullptr;
    Node*& head = bucket_of(key);
    head = new (memory) Node{head, key, value};
    ++size_;
    return &head->value;
  }

  std::optional<Value> take(Key key) {
    if (find(key) == nullptr) return std::nullopt;
    return unlink(link_to(key));
  }

  /// Removes the entries for which `is_done(key, value)` is true.
  template <typename Test>
  void erase_if(Test is_done) {
    for (std::size_t index = 0; index < bucket_count_; ++index) {
      for (Node** link = &buckets_[index].head; *link != nullptr;) {
        if (is_done((*link)->key, (*link)->value)) {
          unlink(link);
        } else {
          link = &(*link)->next;
        }
      }
    }
  }

  template <typename Visit>
  void for_each(Visit visit) {
    erase_if([&](Key key, Value& value) { return visit(key, value), false; });
  }

 private:
  struct Node {
    Node* next;
    Key key;
    Value value;
  };
  struct Bucket {
    Node* head;
  };

  /// Addresses share their low bits, so the key is spread by the golden ratio.
  Node*& bucket_of(Key key) {
    return buckets_[(key * 0x9e37'79b9'7f4a'7c15) >> (64 - __builtin_ctzl(bucket_count_))].head;
  }

  Node** link_to(Key key) {
    Node** link = &bucket_of(key);
    while (*link != nullptr && (*link)->key != key) link = &(*link)->next;
    return link;
  }

  Value unlink(Node** link) {
    const Node node = **link;
    std::free(*link);
    *link = node.next;
    --size_;
    return node.value;
  }

  bool grow() {
    const Table old = *this;
    const std::size_t count = old.bucket_count_ == 0 ? 8 : 2 * old.bucket_count_;
    void* memory = std::calloc(count, sizeof(Bucket));
    if (memory == nullptr) return false;
    buckets_ = static_cast<Bucket*>(memory);
    bucket_count_ = count;
    for (std::size_t index = 0; index < old.bucket_count_; ++index) {
      while (Node* node = old.buckets_[index].head) {
        old.buckets_[index].head = node->next;
        node->next = bucket_of(node->key);
        bucket_of(node->key) = node;
      }
    }
    std::free(old.buckets_);
    return true;
  }

  Bucket* buckets_ = nullptr;
  std::size_t bucket_count_ = 0;  ///< Zero or a power of two.
  std::size_t size_ = 0;
};

}  // namespace gpuherd::cap
