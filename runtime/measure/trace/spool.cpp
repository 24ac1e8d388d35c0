#include "runtime/measure/trace/spool.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>
#include <thread>

#include "support/hash.hpp"

namespace yoke::trace {
namespace {

/// Threads write their batches side by side, so a kill may leave a gap or half a batch anywhere.
struct BatchHeader {
  std::uint64_t length = 0;
  std::uint64_t checksum = 0;
};

/// It takes a word at a time, since it is part of each task's cost.
std::uint64_t checksum_of(std::span<const std::uint8_t> bytes) {
  std::uint64_t hash = 1;
  std::size_t done = 0;
  for (std::uint64_t word = 0; done + sizeof word <= bytes.size(); done += sizeof word) {
    std::memcpy(&word, bytes.data() + done, sizeof word);
    hash = mix_hash(hash, word);
  }
  for (const std::uint8_t byte : bytes.subspan(done)) hash = mix_hash(hash, byte);
  return hash;
}

std::uint64_t size_of(const FileDescriptor& file) {
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  if (size < 0) throw std::system_error(errno, std::generic_category());
  return static_cast<std::uint64_t>(size);
}

}  // namespace

Spool::Spool(FileDescriptor file)
    : file_(std::move(file)), start_(size_of(file_)), end_(start_ + kSpoolMark.size()) {
  write_all(file_, kSpoolMark);
}

Spool::Batch Spool::seal(Packer& packer) noexcept {
  if (packer.size() == 0) return {};
  ++unwritten_;
  return {end_.fetch_add(sizeof(BatchHeader) + packer.size()), packer.take()};
}

void Spool::write(const Batch& batch) noexcept {
  if (batch.bytes.empty()) return;
  const BatchHeader header{batch.bytes.size(), checksum_of(batch.bytes)};
  try {
    if (error_.load() == 0) {
      write_at(file_, batch.offset, std::as_bytes(std::span(&header, 1)));
      write_at(file_, batch.offset + sizeof header, std::as_bytes(std::span(batch.bytes)));
    }
  } catch (const std::system_error& error) {
    error_.store(error.code().value());
  }
  --unwritten_;
}

void Spool::move_to(const FileDescriptor& target) {
  while (unwritten_.load() > 0) std::this_thread::yield();
  const FileDescriptor file = std::move(file_);
  if (error_.load() != 0) throw std::system_error(error_.load(), std::generic_category());
  ::lseek(file.get(), static_cast<off_t>(start_ + kSpoolMark.size()), SEEK_SET);
  copy_rest(file, target);
  if (::ftruncate(file.get(), static_cast<off_t>(start_)) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

void for_each_batch(const FileDescriptor& file, const std::function<void(Unpacker&)>& visit) {
  const std::uint64_t size = size_of(file);
  std::vector<std::uint8_t> bytes;
  for (std::uint64_t offset = 0; offset + sizeof(BatchHeader) < size; offset += bytes.size()) {
    BatchHeader header;
    read_at(file, offset, std::as_writable_bytes(std::span(&header, 1)));
    offset += sizeof header;
    if (header.length == 0 || header.length > size - offset) return;
    bytes.resize(header.length);
    read_at(file, offset, std::as_writable_bytes(std::span(bytes)));
    if (checksum_of(bytes) != header.checksum) return;
    Unpacker unpacker(bytes);
    visit(unpacker);
  }
}

}  // namespace yoke::trace
