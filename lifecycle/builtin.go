package lifecycle

import (
	"github.com/reprise/reprise/bus"
)

// builtinFunc is one of the machine's own handlers. What it returns, unless nil, is the answer.
type builtinFunc func(m *Machine, payload any) (any, error)

// builtinRoutes lists every topic of the reserved domains. Each is declared in
// the file that handles or raises it.
func builtinRoutes() map[string]*route {
	routes := map[string]*route{}
	for _, r := range []*route{
		internal(command(boot, (*Machine).boot)),
		internal(command(resume, (*Machine).resume)),
		internal(event(Tick, (*Machine).tick)),
		internal(event(alarm, (*Machine).ring)),
		internal(event(taskDone, (*Machine).taskDone)),
		internal(event(TaskProgress, (*Machine).taskProgress)),
		command(Quit, (*Machine).quit),
		command(Pause, (*Machine).pauseFor),
		query(GetStatus, func(m *Machine, _ *bus.None) (any, error) { return m.Status(), nil }),
		newRoute(SystemsReady.Declaration()),
		event(Started, nil), event(Stopped, nil), event(Failed, nil), event(PauseChanged, nil), event(Rejected, nil),

		command(LoadScene, (*Machine).loadScene),
		command(AddScene, (*Machine).addScene),
		command(RemoveScene, (*Machine).removeScene),
		event(SceneProgress, nil), event(SceneReady, nil), event(SceneLeft, nil), event(SceneFailed, nil),

		command(WriteSave, (*Machine).writeSave),
		command(LoadSave, (*Machine).loadSave),
		command(DeleteSave, (*Machine).deleteSave),
		command(NewGame, (*Machine).newGame),
		query(ListSaves, (*Machine).listSaves),
		event(SaveWritten, nil), event(SaveLoaded, nil), event(SaveFailed, nil), event(Absent, nil),

		request(join, (*Machine).join),
		command(Leave, (*Machine).leave),
		command(arrive, (*Machine).arrive),
		command(respond, (*Machine).respond),
		event(ProcessJoined, nil), event(ProcessLeft, nil), event(barrierRaised, nil),

		command(putRecord, (*Machine).putRecord),
		command(deleteRecord, (*Machine).deleteRecord),
		query(getRecord, (*Machine).getRecord),
		query(listRecords, (*Machine).listRecords),
		internal(command(guestCapture, (*Machine).takeGuestCapture)),
		internal(command(guestKeyframe, (*Machine).takeGuestKeyframe)),
	} {
		routes[r.Topic] = r
	}
	return routes
}

// guestMaySend reports whether a guest's machine may send on a route.
func guestMaySend(r *route) bool {
	switch r.Topic {
	case Failed.Topic(), Absent.Topic(), taskDone.Topic(), TaskProgress.Topic(), guestCapture.Topic(), guestKeyframe.Topic():
		return true
	}
	return !r.internal && (r.Kind != bus.KindEvent || !isReserved(r.Topic))
}

func event[P any](e bus.Event[P], handle func(*Machine, *P) error) *route {
	return builtin(e, handle)
}

func command[P any](c bus.Command[P], handle func(*Machine, *P) error) *route {
	return builtin(c, handle)
}

func query[Q, A any](q bus.Query[Q, A], answer func(*Machine, *Q) (any, error)) *route {
	return request(q, answer)
}

func builtin[P any](d bus.Declared, handle func(*Machine, *P) error) *route {
	r := request(d, func(m *Machine, payload *P) (any, error) { return nil, handle(m, payload) })
	if handle == nil {
		r.builtin = nil
	}
	return r
}

func request[P any](d bus.Declared, answer func(*Machine, *P) (any, error)) *route {
	r := newRoute(d.Declaration())
	r.payload = payloadOf[P]()
	r.builtin = func(m *Machine, payload any) (any, error) { return answer(m, payload.(*P)) }
	return r
}

func internal(r *route) *route {
	r.internal = true
	return r
}

// handling returns the message whose handler is running.
func (m *Machine) handling() *bus.Message { return &m.step.Messages[m.ctx.message] }

// typedTopic is an event or command with a payload of type P.
type typedTopic[P any] interface {
	Message(P) (bus.Message, error)
}

// driverInput makes an input of the machine's own, whose payload always encodes.
func driverInput[P any](topic typedTopic[P], source string, payload P) bus.Message {
	message, err := topic.Message(payload)
	if err != nil {
		panic(err)
	}
	message.Source = source
	return message
}
