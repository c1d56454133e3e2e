#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "base/files.hpp"

namespace gpuherd::formats {

/// Runs each test in an empty folder of its own, so that messages name files by short paths.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "gpuherd-formats-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    folder_ = std::filesystem::canonical(pattern);
    std::filesystem::current_path(folder_);
  }
  void TearDown() override {
    std::filesystem::current_path(origin_);
    std::filesystem::remove_all(folder_);
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }

  static std::string write(const std::string& path, std::string_view content) {
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
    EXPECT_TRUE(write_file(path, content));
    return path;
  }

 private:
  std::filesystem::path origin_ = std::filesystem::current_path();
  std::string folder_;
};

}  // namespace gpuherd::formats
