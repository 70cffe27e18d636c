package machine

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
)

// Here a topic is passed as its Declaration, and never in an interface: that would link a
// dozen methods for each payload type into every game.

// The machine's own topics that a game's author never sees. Package lifecycle declares the others.
var (
	boot     = bus.NewCommand[BootOptions]("lifecycle", "boot")
	resume   = bus.NewCommand[ResumeOptions]("lifecycle", "resume")
	alarm    = bus.NewEvent[alarmCall]("lifecycle", "alarm")
	taskDone = bus.NewEvent[lifecycle.TaskReport]("lifecycle", "done")

	join          = bus.NewCommand[joining]("lifecycle", "join")
	barrierRaised = bus.NewEvent[barrierCall]("lifecycle", "barrier")
	arrive        = bus.NewCommand[arrival]("lifecycle", "arrive")
	respond       = bus.NewCommand[response]("lifecycle", "respond")

	putRecord    = bus.NewCommand[clientRecord]("record", "put")
	deleteRecord = bus.NewCommand[recordName]("record", "delete")
	getRecord    = bus.NewQuery[recordName, clientRecord]("record", "get")
	listRecords  = bus.NewQuery[recordFilter, recordPage]("record", "list")

	// A guest reports its state with these three. The state is the Blob.
	guestCapture  = bus.NewCommand[bus.None]("record", "capture")
	guestKeyframe = bus.NewCommand[bus.None]("record", "keyframe")
	guestPoint    = bus.NewCommand[pointOf]("record", "point")
)

// internalTopics are those that only the machine's drivers and guests may send.
var internalTopics = []bus.Declaration{
	boot.Declaration(), resume.Declaration(), alarm.Declaration(), taskDone.Declaration(), lifecycle.Tick.Declaration(), lifecycle.TaskProgress.Declaration(),
	guestCapture.Declaration(), guestKeyframe.Declaration(), guestPoint.Declaration(),
}

// ownEvents are the events that the machine raises.
var ownEvents = []ownEvent{
	{lifecycle.SystemsReady.Declaration(), erased.PayloadOf[bus.None]()},
	own(lifecycle.Started), own(lifecycle.Recovered), own(lifecycle.Stopped), own(lifecycle.Failed), own(lifecycle.PauseChanged),
	own(lifecycle.SpeedChanged), own(lifecycle.Rejected), own(lifecycle.Unapplied), own(lifecycle.SetAside),
	own(lifecycle.SceneProgress), own(lifecycle.SceneReady), own(lifecycle.SceneLeft), own(lifecycle.SceneFailed),
	own(lifecycle.SaveWritten), own(lifecycle.SaveLoaded), own(lifecycle.SaveFailed), own(lifecycle.SaveConflict), own(lifecycle.Absent),
	own(lifecycle.PlayerArrived), own(lifecycle.PlayerLeft),
	own(lifecycle.ProcessJoined), own(lifecycle.ProcessLeft), own(barrierRaised), own(lifecycle.Tick), own(lifecycle.TaskProgress), own(taskDone), own(alarm),
}

type ownEvent struct {
	declared bus.Declaration
	payload  erased.Payload
}

func own[P any](event bus.Event[P]) ownEvent {
	return ownEvent{event.Declaration(), erased.PayloadOf[P]()}
}

// reservedDomains hold the machine's own topics.
var reservedDomains = []string{"lifecycle", "scene", "save", "record"}

func isReserved(topic string) bool {
	domain, _, _ := strings.Cut(topic, ".")
	return slices.Contains(reservedDomains, domain)
}

// guestMaySend reports whether a guest's machine may send on a route.
func guestMaySend(r *route) bool {
	switch r.Topic {
	case lifecycle.Failed.Topic(), lifecycle.Absent.Topic(), lifecycle.Unapplied.Topic(), taskDone.Topic(), lifecycle.TaskProgress.Topic(),
		guestCapture.Topic(), guestKeyframe.Topic(), guestPoint.Topic():
		return true
	}
	return !r.internal && (r.Kind != bus.KindEvent || !r.reserved)
}

// handle gives one of the machine's own events or commands its handler.
func handle[P any](m *Machine, topic bus.Declaration, code func(*P) error) {
	m.addBuiltin(topic, erased.PayloadOf[P](), func(payload any) (any, error) { return nil, code(payload.(*P)) })
}

// answer is handle for a handler that may give an answer.
func answer[P any](m *Machine, topic bus.Declaration, code func(*P) (any, error)) {
	m.addBuiltin(topic, erased.PayloadOf[P](), func(payload any) (any, error) { return code(payload.(*P)) })
}

func (m *Machine) addBuiltin(topic bus.Declaration, payload erased.Payload, code func(any) (any, error)) {
	r := m.route(topic)
	r.payload, r.builtin = payload, code
}

// ownInput makes an event of the machine's own into an input. Its payload always encodes.
func ownInput[P any](event bus.Event[P], source string, payload P) bus.Message {
	return mustMake(event.Declaration(), source, payload)
}

// ownCommand is ownInput for a command.
func ownCommand[P any](command bus.Command[P], source string, payload P) bus.Message {
	return mustMake(command.Declaration(), source, payload)
}

func mustMake(topic bus.Declaration, source string, payload any) bus.Message {
	message, err := ownMessage(topic, payload)
	if err != nil {
		panic(err)
	}
	message.Source = source
	return message
}

// ownMessage makes a message of one of the machine's own topics, which have no cases and no audience.
func ownMessage(topic bus.Declaration, payload any) (bus.Message, error) {
	var noCases *codec.Catalog
	data, err := codec.EncodePayload(noCases.Payload(reflect.TypeOf(payload)), payload)
	if err != nil {
		return bus.Message{}, bus.ErrBadPayload.Withf("%v", err)
	}
	return bus.Message{Kind: topic.Kind, Topic: topic.Topic, Data: data}, valid.Size(data)
}

// IsOutside reports whether a source is anybody but the machine's own driver.
func IsOutside(source string) bool {
	return source != bus.SourceHost && source != bus.SourceClock && source != bus.SourceTask
}

// IsPlay reports whether an input comes from outside, and is more than a guest's report of its own state.
func IsPlay(in *bus.Message) bool {
	return IsOutside(in.Source) && in.Topic != guestCapture.Topic() && in.Topic != guestKeyframe.Topic() && in.Topic != guestPoint.Topic()
}

func isGuest(source string) bool { return strings.HasPrefix(source, bus.GuestPrefix) }
