#include "arrays.h"
#include "openpilot/route/player.h"
#include "runtime/exclusive_use.h"

namespace camber::python {
namespace {

using namespace replay;

nb::list listed(const std::vector<std::string>& notes) {
  nb::list texts;
  for (const std::string& note : notes) texts.append(to_python(note));
  return texts;
}

// Plays one segment at a time.
class BoundPlayer {
 public:
  // Takes the session over.
  BoundPlayer(Session& session, std::optional<double> focal, std::optional<double> wide_focal,
              const std::optional<std::array<float, 3>>& angles, std::optional<double> speed,
              std::optional<bool> right_hand_drive)
      : focal_{focal, wide_focal},
        player_(std::move(session), focal_),
        given_{.speed = speed, .right_hand_drive = right_hand_drive} {
    if (angles) given_.calibration = {(*angles)[0], (*angles)[1], (*angles)[2]};
  }

  std::vector<std::string> files() const { return segment_files(player_.pipeline()); }

  // Gives notes for the user.
  nb::list open(const nb::bytes& segment) {
    const ExclusiveUse use(busy_);
    const std::array paths = {Path(std::string(segment.c_str(), segment.size()))};
    Route route;
    {
      const WithoutGil unlocked;
      route = route_of(paths, player_.pipeline());
      if (footage_) footage_->go_on(route.clips[0]);
      if (!footage_) footage_.emplace(route.clips, FootageOptions{given_});
      player_.take(footage_->format());
    }
    for (const auto& note : {note_on_columns(footage_->format()), note_on_camera(footage_->format(), focal_)}) {
      if (note) route.notes.push_back(*note);
    }
    return listed(route.notes);
  }

  // After the last frame; likewise.
  nb::list finish() {
    const ExclusiveUse use(busy_);
    return listed(footage_.value().take_notes());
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
  }

 private:
  bool step() {
    const WithoutGil unlocked;
    ensure(footage_.has_value(), "a segment is opened before it is played");
    const Shot* shot = footage_->next();
    if (shot == nullptr) return false;
    if (player_.step(*shot) != StepStatus::Committed) fail(ErrorKind::NonFinite, "the model gave NaN or infinity");
    return true;
  }

  FocalLengths focal_;
  Player player_;
  KnownConditions given_;
  std::optional<Footage> footage_;  // of every segment since the last reset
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
      .def(
          nb::init<Session&, Number, Number, const std::optional<std::array<float, 3>>&, Number, std::optional<bool>>())
      .def_prop_ro("files", &BoundPlayer::files)
      .def("open", blaming_the_segment(&BoundPlayer::open))
      .def("next", blaming_the_segment(&BoundPlayer::next))
      .def("finish", &BoundPlayer::finish)
      .def("close", &BoundPlayer::close)
      .def("reset", &BoundPlayer::reset);
}

}  // namespace camber::python
