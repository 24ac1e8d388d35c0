#include "runtime/trace/spool.hpp"

#include <span>
#include <system_error>
#include <thread>

namespace yoke::trace {

/// Goes before each batch.
using BatchLength = std::uint64_t;

Spool::Batch Spool::seal(Packer& packer) noexcept {
  ++unwritten_;
  return {size_.fetch_add(sizeof(BatchLength) + packer.size()), packer.take()};
}

void Spool::write(const Batch& batch) noexcept {
  const BatchLength length = batch.bytes.size();
  try {
    if (error_.load() == 0) {
      write_at(file_, batch.offset, std::as_bytes(std::span(&length, 1)));
      write_at(file_, batch.offset + sizeof length, std::as_bytes(std::span(batch.bytes)));
    }
  } catch (const std::system_error& error) {
    error_.store(error.code().value());
  }
  --unwritten_;
}

void Spool::read(const std::function<void(Unpacker&)>& visit) {
  while (unwritten_.load() > 0) std::this_thread::yield();
  const FileDescriptor file = std::move(file_);
  if (error_.load() != 0) throw std::system_error(error_.load(), std::generic_category());
  std::vector<std::uint8_t> bytes;
  for (std::uint64_t offset = 0; offset < size_.load();) {
    BatchLength length = 0;
    read_at(file, offset, std::as_writable_bytes(std::span(&length, 1)));
    bytes.resize(length);
    read_at(file, offset + sizeof length, std::as_writable_bytes(std::span(bytes)));
    offset += sizeof length + length;
    Unpacker unpacker(bytes);
    visit(unpacker);
  }
}

}  // namespace yoke::trace
