# The parts of openpilot's log messages that a replay reads.
#
# Names never reach the wire; places do. So each struct here has its fields at the places where every release of
# openpilot has them, with `skip` fields in between. A comment gives the field's name and ordinal in openpilot.

@0xc1b7a0e5f4d29a63;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("camber::replay::wire");

# openpilot's is a union of some 150 pointers, which on the wire is a tag and one pointer.
struct Event {
  time @0 :UInt64;  # logMonoTime @0
  tag @1 :UInt16;
  body @2 :AnyPointer;
}

# A member's tag is its ordinal less one, or less two after `valid @67`, which is outside the union.
const roadCameraTag :UInt16 = 1;          # roadCameraState @2
const roadIndexTag :UInt16 = 14;          # roadEncodeIdx @15
const calibrationTag :UInt16 = 18;        # liveCalibration or extrinsicsCalibration @19
const carStateTag :UInt16 = 21;           # carState @22
const lateralPlanTag :UInt16 = 63;        # lateralPlan @64
const carTag :UInt16 = 67;                # carParams @69
const oldDriverStateTag :UInt16 = 69;     # driverMonitoringState @71
const modelTag :UInt16 = 73;              # modelV2 @75
const cabinIndexTag :UInt16 = 74;         # driverEncodeIdx @76
const wideIndexTag :UInt16 = 75;          # wideRoadEncodeIdx @77
const previewIndexTag :UInt16 = 88;       # qRoadEncodeIdx @90
const modelSummaryTag :UInt16 = 126;      # drivingModelData @128
const lateralDelayTag :UInt16 = 144;      # liveDelay or lateralDelay @146
const driverStateTag :UInt16 = 149;       # driverMonitoringState @151

struct RoadCamera {
  skip0 @0 :UInt64; skip1 @1 :UInt64; skip2 @2 :UInt64; skip3 @3 :UInt64; skip4 @4 :UInt64;
  skip5 @5 :UInt64; skip6 @6 :UInt64; skip7 @7 :UInt64; skip8 @8 :UInt64; skip9 @9 :UInt64;
  sensor @10 :Sensor;  # sensor @26

  enum Sensor { unknown @0; ar0231 @1; ox03c10 @2; os04c10 @3; }
}

struct FrameIndex {
  frameId @0 :UInt32;
  skip1 @1 :UInt32; skip2 @2 :UInt32;
  segment @3 :Int32;   # segmentNum @3
  place @4 :UInt32;    # segmentId @4
  start @5 :UInt64;    # timestampSof @6
  end @6 :UInt64;      # timestampEof @7
}

struct Calibration {
  skip0 @0 :AnyPointer; skip1 @1 :AnyPointer; skip2 @2 :AnyPointer; skip3 @3 :AnyPointer;
  angles @4 :List(Float32);  # rpyCalib @7
  skip5 @5 :AnyPointer; skip6 @6 :AnyPointer;
  height @7 :List(Float32);  # height @12
}

struct CarState {
  speed @0 :Float32;  # vEgo @1
}

struct LateralPlan {
  skip0 @0 :UInt64; skip1 @1 :UInt64; skip2 @2 :UInt32; skip3 @3 :UInt16;
  desire @4 :UInt16;  # desire @17
}

struct Car {
  skip0 @0 :UInt64; skip1 @1 :UInt64; skip2 @2 :UInt64; skip3 @3 :UInt64;
  skip4 @4 :UInt64; skip5 @5 :UInt64; skip6 @6 :UInt64; skip7 @7 :UInt64;
  steeringDelay @8 :Float32;       # steerActuatorDelay @36
  skip9 @9 :UInt32; skip10 @10 :UInt64; skip11 @11 :UInt64; skip12 @12 :UInt64; skip13 @13 :UInt32;
  longitudinalDelay @14 :Float32;  # longitudinalActuatorDelay @58
}

struct OldDriverState {
  skip0 @0 :Bool; skip1 @1 :Bool;
  rightHandDrive @2 :Bool;  # isRHD @4
}

struct DriverState {
  skip0 @0 :Bool; skip1 @1 :Bool; skip2 @2 :Bool;
  rightHandDrive @3 :Bool;  # isRHD @7
}

struct LateralDelay {
  seconds @0 :Float32;  # lateralDelay @0
}

enum LaneChange { off @0; waiting @1; starting @2; finishing @3; }
enum Side { none @0; left @1; right @2; }

struct Action {
  curvature @0 :Float32;
  acceleration @1 :Float32;
  shouldStop @2 :Bool;
}

struct Curve {
  x @0 :List(Float32);
  y @1 :List(Float32);
  z @2 :List(Float32);
}

struct Lead {
  probability @0 :Float32;
  skip1 @1 :AnyPointer;
  x @2 :List(Float32);
  xDeviation @3 :List(Float32);
  y @4 :List(Float32);
  yDeviation @5 :List(Float32);
  speed @6 :List(Float32);
  speedDeviation @7 :List(Float32);
  acceleration @8 :List(Float32);
  accelerationDeviation @9 :List(Float32);
}

struct Model {
  frameId @0 :UInt32;
  skip1 @1 :UInt32; skip2 @2 :UInt32;
  seconds @3 :Float32;                  # modelExecutionTime @15
  position @4 :Curve;
  orientation @5 :Curve;
  velocity @6 :Curve;
  rotationRate @7 :Curve;               # orientationRate @7
  laneLines @8 :List(Curve);
  laneProbabilities @9 :List(Float32);  # laneLineProbs @9
  roadEdges @10 :List(Curve);
  skip11 @11 :AnyPointer;
  meta @12 :Meta;
  skip13 @13 :AnyPointer; skip14 @14 :AnyPointer; skip15 @15 :AnyPointer;
  leads @16 :List(Lead);                # leadsV3 @18
  acceleration @17 :Curve;              # acceleration @19
  skip18 @18 :AnyPointer; skip19 @19 :AnyPointer;
  action @20 :Action;                   # action @26

  struct Meta {
    desirePrediction @0 :List(Float32);  # desirePrediction @1
    desireState @1 :List(Float32);       # desireState @5
    skip2 @2 :UInt64; skip3 @3 :UInt64; skip4 @4 :UInt16;
    laneChange @5 :LaneChange;           # laneChangeState @8
    side @6 :Side;                       # laneChangeDirection @9
  }
}

# What a qlog has in place of the model's whole message.
struct ModelSummary {
  frameId @0 :UInt32;
  skip1 @1 :UInt32; skip2 @2 :UInt32;
  seconds @3 :Float32;  # modelExecutionTime @7
  action @4 :Action;    # action @2
  skip5 @5 :AnyPointer;
  meta @6 :Meta;        # meta @4

  struct Meta {
    laneChange @0 :LaneChange;
    side @1 :Side;
  }
}
