// How the tank tells its caller what is going on. The stages of its progress are "download", in bytes, "compile" and
// "check". A download reports several times a second, even while it stalls, and one that is ended keeps what has
// arrived.
#pragma once

#include "base/error.h"
#include "base/observer.h"

namespace camber::tank {

// The source did not give what was asked of it, so a cached copy may stand in.
class Unavailable : public Error {
 public:
  explicit Unavailable(const std::string& message, ErrorKind kind = ErrorKind::Environment) : Error(kind, message) {}
};

// What it gave does not have the hash that it should.
class WrongFile : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// The source has no entry of that name.
class Absent : public Error {
 public:
  explicit Absent(const std::string& message) : Error(ErrorKind::BadInput, message) {}
};

}  // namespace camber::tank
