#include "arrays.h"
#include "openpilot/route/player.h"
#include "runtime/exclusive_use.h"

namespace camber::python {
namespace {

using namespace replay;

// Plays one segment at a time.
class BoundPlayer {
 public:
  // Takes the session over.
  BoundPlayer(Session& session, std::optional<double> focal, std::optional<double> wide_focal,
              const std::array<float, 3>& calibration, std::optional<double> speed, bool right_hand_drive)
      : player_(std::move(session), {focal, wide_focal}),
        usual_{{calibration[0], calibration[1], calibration[2]}, speed, 0, right_hand_drive},
        last_(usual_) {}

  std::vector<std::string> files() const { return segment_files(player_.pipeline()); }

  // Gives a note for the user, which may be empty.
  nb::str open(const nb::bytes& folder) {
    const ExclusiveUse use(busy_);
    const Path path(std::string(folder.c_str(), folder.size()));
    {
      const WithoutGil unlocked;
      footage_.emplace(std::vector{segment_in(path, player_.pipeline())}, FootageOptions{last_});
      player_.take(footage_->format());
    }
    return to_python(note_on_columns(footage_->format()).value_or(""));
  }

  std::optional<nb::dict> next() {
    const ExclusiveUse use(busy_);
    if (!step()) return std::nullopt;
    return ResultCopier(player_.result()).copy();
  }

  void close() {
    const ExclusiveUse use(busy_);
    const WithoutGil unlocked;
    footage_.reset();
  }

  void reset() {
    const ExclusiveUse use(busy_);
    player_.reset();
    last_ = usual_;
  }

 private:
  bool step() {
    const WithoutGil unlocked;
    ensure(footage_.has_value(), "a segment is opened before it is played");
    const Shot* shot = footage_->next();
    if (shot == nullptr) return false;
    if (player_.step(*shot) != StepStatus::Committed) fail(ErrorKind::NonFinite, "the model gave NaN or infinity");
    last_ = shot->conditions;
    return true;
  }

  Player player_;
  Conditions usual_;
  Conditions last_;
  std::optional<Footage> footage_;
  std::atomic_flag busy_;
};

// What the footage is to blame for becomes a SegmentError.
template <class... Arguments, class Value>
auto blaming_the_segment(Value (BoundPlayer::*method)(Arguments...)) {
  return [method](BoundPlayer& player, Arguments... arguments) {
    try {
      return (player.*method)(arguments...);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::BadInput && error.kind() != ErrorKind::NonFinite) throw;
      PyErr_SetObject(nb::module_::import_("camber._errors").attr("SegmentError").ptr(), to_python(error.what()).ptr());
      throw nb::python_error();
    }
  };
}

nb::object segment_named_in_python(const nb::bytes& folder) {
  const std::optional<SegmentName> name = segment_named({folder.c_str(), folder.size()});
  if (!name) return nb::none();
  return nb::make_tuple(to_python(name->route), name->number);
}

}  // namespace

void bind_routes(nb::module_& module) {
  using Number = std::optional<double>;
  module.def("segment_named", segment_named_in_python);
  module.def("segment_files", [](bool driver_monitor) {
    return segment_files(driver_monitor ? Pipeline::DriverMonitor : Pipeline::Driving);
  });
  nb::class_<BoundPlayer>(module, "Player")
      .def(nb::init<Session&, Number, Number, const std::array<float, 3>&, Number, bool>())
      .def_prop_ro("files", &BoundPlayer::files)
      .def("open", blaming_the_segment(&BoundPlayer::open))
      .def("next", blaming_the_segment(&BoundPlayer::next))
      .def("close", &BoundPlayer::close)
      .def("reset", &BoundPlayer::reset);
}

}  // namespace camber::python
