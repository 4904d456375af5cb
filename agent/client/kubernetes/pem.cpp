#include "agent/client/kubernetes/pem.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <ctime>
#include <memory>

namespace barostat::client {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto pem_reader(std::string_view pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())), BIO_free);
}

// Without this, OpenSSL would ask on the terminal.
int give_no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

// Empty if any is damaged.
std::vector<Certificate> read_certificates(std::string_view pem) {
  std::vector<Certificate> certificates;
  const auto reader = pem_reader(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, give_no_passphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) certificates.clear();
  ERR_clear_error();  // libcurl reads this thread's queue, and would take ours for its own
  return certificates;
}

std::vector<std::string> subject_fields(X509* certificate, int field) {
  X509_NAME* name = X509_get_subject_name(certificate);
  std::vector<std::string> values;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(name, field, at)) >= 0;) {
    const ASN1_STRING* value = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, at));
    values.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                        ASN1_STRING_length(value));
  }
  return values;
}

WallTime certificate_time(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return WallTime(std::chrono::seconds(timegm(&parts)));
}

}  // namespace

std::optional<std::string> decode_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const std::size_t padding = digits.size() - (digits.find_last_not_of('=') + 1);
  if (digits.size() % 4 != 0 || padding > 2) return std::nullopt;
  std::string bytes(digits.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string digits((bytes.size() + 2) / 3 * 4 + 1, '\0');
  digits.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()),
                                static_cast<int>(bytes.size())));
  return digits;
}

bool holds_certificates(std::string_view pem) { return !read_certificates(pem).empty(); }

Result<Subject> check_key_pair(std::string_view certificate_pem, std::string_view key_pem) {
  const std::vector<Certificate> chain = read_certificates(certificate_pem);
  if (chain.empty()) return Error{"the client certificate is not whole PEM"};
  X509* leaf = chain.front().get();
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(pem_reader(key_pem).get(), nullptr, give_no_passphrase, nullptr),
      EVP_PKEY_free);
  const bool matches = key && X509_check_private_key(leaf, key.get()) == 1;
  ERR_clear_error();
  if (!key) return Error{"the client key is not whole PEM, or has a passphrase"};
  if (!matches) return Error{"the client key does not belong to the client certificate"};
  const std::vector<std::string> names = subject_fields(leaf, NID_commonName);
  return Subject{.user = names.empty() ? "" : names.back(),
                 .groups = subject_fields(leaf, NID_organizationName),
                 .valid_from = certificate_time(X509_get0_notBefore(leaf)),
                 .valid_until = certificate_time(X509_get0_notAfter(leaf))};
}

}  // namespace barostat::client
