#include "clients/tls/pem_files.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

#include "base/problem.h"
#include "clients/tls/key_store.h"

namespace rowtide::tls {
namespace {

[[noreturn]] void refuse_file(const std::string& path, std::string cause) {
  throw Error(
      {.code = "tls.bad_file",
       .summary = fmt::format("Cannot read the TLS file {}.", path),
       .cause = std::move(cause),
       .fix = "Check the path and the password. The file may be PEM, DER, PKCS#12 or JKS."});
}

std::string contents_of(const std::string& path) {
  constexpr std::size_t largest_file = std::size_t{16} << 20;
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) refuse_file(path, error.message());
  if (size > largest_file) refuse_file(path, "It is larger than 16 MB.");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) refuse_file(path, std::generic_category().message(errno));
  return {std::istreambuf_iterator(stream), {}};
}

bool is_pem(std::string_view bytes) { return bytes.contains("-----BEGIN "); }

std::string pem_block(std::string_view label, const std::string& der) {
  constexpr std::size_t bytes_per_line = 48;
  std::string lines;
  for (std::size_t at = 0; at < der.size(); at += bytes_per_line) {
    lines += absl::Base64Escape(der.substr(at, bytes_per_line)) + '\n';
  }
  return fmt::format("-----BEGIN {0}-----\n{1}-----END {0}-----\n", label, lines);
}

std::string to_pem(const KeyStore& store) {
  std::string text;
  for (const std::string& der : store.certificates) text += pem_block("CERTIFICATE", der);
  return store.key.empty() ? text : text + pem_block("PRIVATE KEY", store.key);
}

KeyStore open_store(const std::string& path, const auto& read) {
  try {
    KeyStore store = read();
    if (store.certificates.empty()) refuse_file(path, "It holds no certificate.");
    return store;
  } catch (const std::invalid_argument& fault) {
    refuse_file(path, fault.what());
  }
}

std::string authorities_in(const std::string& path, const std::string& password) {
  if (path.empty()) return {};
  const std::string bytes = contents_of(path);
  if (is_pem(bytes)) return bytes + '\n';
  return to_pem(open_store(path, [&] { return read_certificates(bytes, password); }));
}

// A missing file is left for the driver to report.
bool needs_converting(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && !is_pem(contents_of(path));
}

}  // namespace

std::vector<SettingSpec> file_settings() {
  constexpr auto path = SettingSpec::Type::path;
  return {
      {.name = "tls_ca_file",
       .type = path,
       .help = "The authorities to trust: PEM, DER, PKCS#12 or JKS.",
       .label = "Certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_ca_password",
       .help = "The password of that file.",
       .secret = true,
       .label = "Password of the authorities",
       .section = Section::security},
      {.name = "tls_extra_ca_file",
       .type = path,
       .help = "More certificates to trust.",
       .label = "More authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_certificate_file",
       .type = path,
       .help = "The client's certificate, or a PKCS#12 or JKS key store.",
       .label = "Client certificate",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_key_file",
       .type = path,
       .help = "Its private key, unless the same file holds both.",
       .label = "Client key",
       .section = Section::security,
       .holds = Holds::private_key},
      {.name = "tls_key_password",
       .help = "The password of that key or store.",
       .secret = true,
       .label = "Password of the key",
       .section = Section::security},
  };
}

Files files_in(const Settings& settings) {
  return {settings.text("tls_ca_file"),       settings.text("tls_ca_password"),
          settings.text("tls_extra_ca_file"), settings.text("tls_certificate_file"),
          settings.text("tls_key_file"),      settings.text("tls_key_password")};
}

PemFiles::PemFiles(const Files& files)
    : authorities_(files.authorities), certificate_(files.certificate), key_(files.key) {
  if (needs_converting(files.authorities) || !files.more_authorities.empty()) {
    authorities_ = hold(authorities_in(files.authorities, files.authorities_password) +
                        authorities_in(files.more_authorities, ""));
  }
  if (!needs_converting(files.certificate)) return;
  const KeyStore store = open_store(files.certificate, [&] {
    return read_identity(contents_of(files.certificate), files.key_password);
  });
  certificate_ = hold(to_pem(store));
  if (!store.key.empty()) key_ = certificate_;
}

// Puts the text in a file in memory, so that a private key never reaches the disk, and returns its
// path. libpq insists that only the owner can read the file.
std::string PemFiles::hold(const std::string& text) {
  const int descriptor = memfd_create("pem", MFD_CLOEXEC);
  std::FILE* const file = held_.emplace_back(fdopen(descriptor, "w")).get();
  if (file == nullptr || fchmod(descriptor, S_IRUSR) != 0 || std::fputs(text.c_str(), file) < 0 ||
      std::fflush(file) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
  }
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace rowtide::tls
