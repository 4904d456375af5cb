#include "agent/daemon/process_setup.h"

#include <link.h>
#include <linux/capability.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

#include "agent/base/files.h"

namespace barostat::daemon {
namespace {

constexpr Bytes kThreadStackSize = mebibytes(1);
// A fixed threshold: the allocator would otherwise raise it, and keep a list's buffers for good.
constexpr Bytes kOwnMappingFrom = kibibytes(128);

// Under a limit, locking future pages would make allocations fail later.
bool may_lock_without_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) return true;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  return ::syscall(SYS_capget, &header, capabilities.data()) == 0 &&
         (capabilities[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
}

// Code that has never run, the last resort's above all, must not wait for a disk.
int lock_own_segments(dl_phdr_info* program, std::size_t, void*) {
  const std::span segments(program->dlpi_phdr, program->dlpi_phnum);
  // The tables for exceptions end the read-only data. They are a seventh of the program, and errors
  // at run time are values.
  ElfW(Addr) tables = 0;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_GNU_EH_FRAME) tables = segment.p_vaddr;
  }
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    const bool has_tables = segment.p_flags == PF_R && tables >= segment.p_vaddr &&
                            tables < segment.p_vaddr + segment.p_filesz;
    ::syscall(SYS_mlock, program->dlpi_addr + segment.p_vaddr,
              has_tables ? tables - segment.p_vaddr : segment.p_filesz);
  }
  return 1;  // The program comes first; of its libraries only a small part is ever used.
}

// The loader and the libraries' constructors have touched megabytes that are never used again, and
// would be locked too. What is needed comes back from the page cache as the daemon starts.
int release_loaded_pages(dl_phdr_info* object, std::size_t, void*) {
  const auto page_bytes = static_cast<ElfW(Addr)>(::sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    const ElfW(Addr) into_page = start % page_bytes;
    ::syscall(SYS_madvise, start - into_page, into_page + segment.p_filesz, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void prepare_process() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackSize.count());
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);

  dl_iterate_phdr(release_loaded_pages, nullptr);
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(kOwnMappingFrom.count()));
}

Result<Done> lock_memory() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return Error{"this is a sanitizer build"};
#endif
  if (!may_lock_without_limit()) return Error{"that needs CAP_IPC_LOCK, which the unit grants"};
  if (::mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0) return errno_error("mlockall");
  dl_iterate_phdr(lock_own_segments, nullptr);
  return Done{};
}

}  // namespace barostat::daemon
