#include "agent/client/kubernetes/connection.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/client/kubernetes/proxy.h"

namespace barostat::client {
namespace {

// A proxy that asks for more than this must not keep a node unguarded.
constexpr Duration kLongestRetryAfter = 1min;

// Connecting takes a round trip at least, and TCP needs several for a page of pods.
constexpr int kConnectingsPerReply = 3;

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  auto& response = *static_cast<HttpResponse*>(target);
  if (Bytes(static_cast<std::int64_t>(response.body.size() + count)) > kMaxReplySize) return 0;
  try {
    response.body.append(bytes, count);
  } catch (const std::bad_alloc&) {
    return 0;  // no exception may cross libcurl
  }
  return count;
}

curl_blob blob_of(const std::string& pem) {
  return {const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
}

std::string proxy_for(const Endpoint& endpoint) {
  return endpoint.proxy_url.empty() ? proxy_from_environment(endpoint.server) : endpoint.proxy_url;
}

}  // namespace

Connection::Connection(SharedAccess access, const Timing& timing, const std::string& known_address)
    : access_(std::move(access)),
      timing_(timing),
      url_(access_->endpoint.server),
      multi_(curl_multi_init()),
      easy_(curl_easy_init()) {
  // libcurl would keep a dead HTTP/2 connection after a timeout.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_USERAGENT, fmt::format("barostat/{}", version()).c_str());
  set(CURLOPT_CONNECTTIMEOUT_MS, long{poll_timeout_ms(timing.connect)});
  // If a kept connection closes before any reply, libcurl sends even a write again. Each is safe to
  // repeat, by its resourceVersion, its UID or the name of its Event.
  constexpr long kIdleSecondsBeforeKeepalive = 30;
  constexpr long kSecondsBetweenKeepalives = 5;
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, kIdleSecondsBeforeKeepalive);
  set(CURLOPT_TCP_KEEPINTVL, kSecondsBetweenKeepalives);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_WRITEFUNCTION, append_to_body);
#if LIBCURL_VERSION_NUM >= 0x075700
  // Else giving up waits for a name look-up that hangs. Unchecked: a host's libcurl may be older.
  curl_easy_setopt(easy_.get(), CURLOPT_QUICK_EXIT, 1L);
#endif
  if (!known_address.empty()) known_address_ = text_list({known_address});
  set(CURLOPT_RESOLVE, known_address_.get());
  set_up_tls();
  set_up_route();
}

Connection::TextList Connection::text_list(const std::vector<std::string>& texts) {
  curl_slist* list = nullptr;
  for (const std::string& text : texts) {
    if (curl_slist* longer = curl_slist_append(list, text.c_str())) list = longer;
  }
  return TextList(list);
}

void Connection::note_option(CURLoption option, CURLcode result) {
  if (result == CURLE_OK || !unusable_.empty()) return;
  const curl_easyoption* known = curl_easy_option_by_id(option);
  unusable_ = fmt::format("this host's libcurl refuses the option {}: {}",
                          known != nullptr ? known->name : std::to_string(option),
                          curl_easy_strerror(result));
}

// Through a file in memory: before 7.77, as on RHEL 9, libcurl takes authorities in no other way.
void Connection::trust(const std::string& authority_pem) {
  authority_file_ = Fd(memfd_create("authority", MFD_CLOEXEC));
  if (!authority_file_ || write(authority_file_.get(), authority_pem.data(),
                                authority_pem.size()) != std::ssize(authority_pem)) {
    unusable_ = errno_error("cannot hand the certificate authority to libcurl").message;
    return;
  }
  set(CURLOPT_CAINFO, fmt::format("/proc/self/fd/{}", authority_file_.get()).c_str());
}

void Connection::set_up_tls() {
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (const std::string& pem = access_->authority_pem;
      !pem.empty() || !access_->endpoint.verify_tls) {
    // The cluster's authority takes the place of the system's, which also cost megabytes to load.
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  if (!access_->authority_pem.empty()) trust(access_->authority_pem);
  if (!access_->endpoint.verify_tls) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (access_->login.subject) {
    curl_blob certificate = blob_of(access_->login.certificate_pem);
    curl_blob key = blob_of(access_->login.key_pem);
    set(CURLOPT_SSLCERT_BLOB, &certificate);
    set(CURLOPT_SSLKEY_BLOB, &key);
  }
}

void Connection::set_up_route() {
  const Endpoint& endpoint = access_->endpoint;
  if (!endpoint.tls_server_name.empty() && url_.scheme == "https") {
    url_.host = url_host(endpoint.tls_server_name);
    connect_to_ = text_list({"::" + endpoint.server.authority()});
    set(CURLOPT_CONNECT_TO, connect_to_.get());
  }
  std::string proxy = proxy_for(endpoint);
  // To Kubernetes' own clients, socks5 means that the proxy looks the name up.
  if (proxy.starts_with("socks5:")) proxy.insert(proxy.find(':'), "h");
  // Even when they are empty, these two keep libcurl from reading the variables itself.
  set(CURLOPT_PROXY, proxy.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_PROXYPORT,
      static_cast<long>(parse_integer(parse_url(proxy).value_or(Url{}).port).value_or(0)));
}

Connection::TextList Connection::headers_for(const HttpRequest& request) const {
  std::vector<std::string> headers = request.headers;
  headers.emplace_back("Accept: application/json");
  headers.emplace_back("Expect:");  // no round trip before a large body
  if (connect_to_) headers.push_back("Host: " + access_->endpoint.server.authority());
  if (!access_->login.authorization.empty()) {
    headers.push_back("Authorization: " + access_->login.authorization);
  }
  return text_list(headers);
}

HttpResponse Connection::perform(const HttpRequest& request, const StopSignal& stop) {
  HttpResponse response;
  const TextList headers = headers_for(request);
  set(CURLOPT_URL, (url_.text() + request.path).c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_WRITEDATA, &response);
  if (request.body.empty()) {
    set(CURLOPT_HTTPGET, 1L);
  } else {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (!unusable_.empty()) return {.why = unusable_};
  if (curl_multi_add_handle(multi_.get(), easy_.get()) != CURLM_OK) {
    return {.why = "libcurl is out of memory"};
  }
  // The observer of a stream may throw, and the handle must not outlive `response`.
  const auto detach = [this](CURL* easy) { curl_multi_remove_handle(multi_.get(), easy); };
  const std::unique_ptr<CURL, decltype(detach)> attached(easy_.get(), detach);
  transfer(request, stop, response);
  return response;
}

// Zero until the request can be sent.
Duration Connection::time_for_connecting() const {
  curl_off_t microseconds = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_PRETRANSFER_TIME_T, &microseconds);
  return Duration(microseconds);
}

// From the start of the request.
Duration Connection::time_allowed(const HttpRequest& request, bool streaming) const {
  const Duration connecting = time_for_connecting();
  const Duration for_reply = request.on_stream && !streaming ? timing_.request : request.deadline;
  if (connecting == Duration::zero()) return timing_.connect + for_reply;
  return connecting + for_reply + slowest_connecting_ * kConnectingsPerReply;
}

void Connection::transfer(const HttpRequest& request, const StopSignal& stop,
                          HttpResponse& response) {
  const Instant start = monotonic_now();
  Instant last_heard = start;
  const bool repeatable = request.method == "GET" || request.method == "PATCH";
  const Instant stale_at = repeatable && slowest_answer_
                               ? start + timing_.kept_silence + *slowest_answer_ * 2
                               : Instant::max();
  for (;;) {
    int running = 0;
    curl_multi_perform(multi_.get(), &running);
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status != 0 && response.status == 0) {
      slowest_answer_ = std::max(slowest_answer_.value_or(0s), monotonic_now() - start);
    }
    slowest_connecting_ = std::max(slowest_connecting_, time_for_connecting());
    response.status = static_cast<int>(status);

    const bool streaming = request.on_stream && response.successful();
    bool wanted = !stop.raised() && (!request.is_wanted || request.is_wanted());
    if (wanted && streaming && !response.body.empty()) {
      wanted = request.on_stream(std::exchange(response.body, {}));
      last_heard = monotonic_now();
    }
    if (!wanted) {
      response.end = HttpEnd::HungUp;
      response.why = "the client is stopping";
      return;
    }
    if (running == 0) {
      const CURLMsg* message = curl_multi_info_read(multi_.get(), &running);
      return note_result(message != nullptr ? message->data.result : CURLE_FAILED_INIT, response);
    }

    Instant due = start + time_allowed(request, streaming);
    if (streaming) due = std::min(due, last_heard + timing_.watch_silence);
    if (status == 0) due = std::min(due, stale_at);
    if (monotonic_now() >= due) {
      response.end = due == stale_at ? HttpEnd::Stale : HttpEnd::TimedOut;
      response.why =
          "no answer within " +
          format_duration(std::chrono::floor<std::chrono::milliseconds>(due - last_heard));
      return;
    }
    curl_waitfd stopping{.fd = stop.fd(), .events = CURL_WAIT_POLLIN};
    curl_multi_poll(multi_.get(), &stopping, 1, poll_timeout_ms(due - monotonic_now()), nullptr);
  }
}

void Connection::note_result(CURLcode code, HttpResponse& response) const {
  curl_off_t retry_seconds = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_seconds);
  if (retry_seconds > 0) {
    response.retry_after = 1s * std::min<std::int64_t>(retry_seconds, kLongestRetryAfter / 1s);
  }
  response.why = error_text_.front() != '\0' ? error_text_.data() : curl_easy_strerror(code);
  if (code == CURLE_OK) {
    response.end = HttpEnd::Complete;
  } else if (code == CURLE_WRITE_ERROR) {
    response.end = HttpEnd::TooLarge;
    response.why = "the reply is larger than the limit of " + format_bytes(kMaxReplySize);
  } else if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
             response.why.starts_with("Resolving timed out")) {
    response.end = HttpEnd::Unresolved;
  } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
    response.why += "; check the kubeconfig's certificate-authority, and this node's clock";
  }
}

std::string Connection::address() const {
  char* address = nullptr;
  long port = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_PRIMARY_IP, &address);
  curl_easy_getinfo(easy_.get(), CURLINFO_PRIMARY_PORT, &port);
  if (address == nullptr || *address == '\0') return "";
  const Url peer = parse_url(proxy_for(access_->endpoint)).value_or(access_->endpoint.server);
  return fmt::format("{}:{}:{}", peer.host, port, url_host(address));
}

}  // namespace barostat::client
