#pragma once

#include <curl/curl.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/client/kubernetes/access.h"
#include "agent/client/kubernetes/limits.h"
#include "agent/client/stop_signal.h"

namespace barostat::client {

struct HttpRequest {
  std::string method;
  std::string path;
  std::vector<std::string> headers;
  std::string body;
  Duration deadline{};
  // If set, takes the body of a successful reply as it comes, and returns false to hang up.
  std::function<bool(std::string_view)> on_stream;
  // If set, is asked at each wake(), and returns false to hang up.
  std::function<bool()> is_wanted;
};

enum class HttpEnd {
  Complete,
  Unresolved,  // nothing was sent
  Broken,
  TimedOut,
  Stale,  // a kept connection gave no answer, and the request is safe to send again
  TooLarge,
  HungUp,  // by on_stream, is_wanted or the stop signal
};

struct HttpResponse {
  HttpEnd end = HttpEnd::Broken;
  std::string why;  // unless it is complete
  int status = 0;
  std::string body;
  std::optional<Duration> retry_after;

  [[nodiscard]] bool successful() const { return status / 100 == 2; }
};

// One HTTP/1.1 connection that is kept alive, for one credential and one thread at a time.
class Connection {
 public:
  // `known_address` is what address() gave earlier, and spares the name look-up; it may be empty.
  Connection(SharedAccess access, const Timing& timing, const std::string& known_address);

  HttpResponse perform(const HttpRequest& request, const StopSignal& stop);
  // For any thread.
  void wake() const { curl_multi_wakeup(multi_.get()); }
  [[nodiscard]] const SharedAccess& access() const { return access_; }
  // Where the last request went, as HOST:PORT:ADDRESS.
  [[nodiscard]] std::string address() const;

 private:
  template <auto Free>
  struct Freeing {
    template <class T>
    void operator()(T* handle) const {
      Free(handle);
    }
  };
  using TextList = std::unique_ptr<curl_slist, Freeing<curl_slist_free_all>>;

  static TextList text_list(const std::vector<std::string>& texts);
  template <class T>
  void set(CURLoption option, T value) {
    note_option(option, curl_easy_setopt(easy_.get(), option, value));
  }
  void note_option(CURLoption option, CURLcode result);
  void trust(const std::string& authority_pem);
  void set_up_tls();
  void set_up_route();
  [[nodiscard]] TextList headers_for(const HttpRequest& request) const;
  [[nodiscard]] Duration time_for_connecting() const;
  [[nodiscard]] Duration time_allowed(const HttpRequest& request, bool streaming) const;
  void transfer(const HttpRequest& request, const StopSignal& stop, HttpResponse& response);
  void note_result(CURLcode code, HttpResponse& response) const;

  SharedAccess access_;
  Timing timing_;
  Url url_;                                 // with the name that the server's certificate must hold
  std::optional<Duration> slowest_answer_;  // empty until there has been one
  Duration slowest_connecting_{};
  std::string error_text_ = std::string(CURL_ERROR_SIZE, '\0');
  std::string unusable_;  // why, if an option could not be set: no request may go without it
  Fd authority_file_;
  TextList known_address_;
  TextList connect_to_;
  std::unique_ptr<CURLM, Freeing<curl_multi_cleanup>> multi_;
  std::unique_ptr<CURL, Freeing<curl_easy_cleanup>> easy_;
};

}  // namespace barostat::client
