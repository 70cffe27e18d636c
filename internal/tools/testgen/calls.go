package testgen

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// maxInline is the most bytes of a task's result that a test spells out. It reads a longer one from the log.
const maxInline = 4 << 10

// The machine's own tasks.
const (
	sceneLoader = "scene.fetch"
	saveReader  = "save.read"
	saveWriter  = "save.write"
	saveDeleter = "save.delete"
)

func (s *script) gametest(name string) string { return s.source.qualify(module+"/gametest", name) }

func (s *script) boot(step *bus.Step) error {
	o, err := machine.BootOf(step.Input())
	if err != nil {
		return fmt.Errorf("%w: start the test after the boot, with --from", err)
	}
	var options []string
	if o.Seed != 1 {
		options = append(options, fmt.Sprintf("%s(%d)", s.gametest("Seed"), o.Seed))
	}
	if o.Load != "" {
		options = append(options, fmt.Sprintf("%s(%s)", s.gametest("Load"), quote(o.Load)))
	}
	options = append(options, s.date(o.Date.Add(-step.Time), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))...)
	s.open(0, fmt.Sprintf("g := %s(t, %s", s.gametest("Start"), s.game), options...)
	if step.Time > 0 { // the test boots at 0, and must not get ahead
		s.life.held[saveReader] = true
	}
	return nil
}

// date returns the option for a date, unless it is the one that the test would have anyway.
func (s *script) date(d, anyway time.Time) []string {
	if d = d.UTC(); d.Equal(anyway) {
		return nil
	}
	return []string{fmt.Sprintf("%s(%s(%d, %d, %d, %d, %d, %d, %d, %s))", s.gametest("Date"), s.source.qualify("time", "Date"),
		d.Year(), d.Month(), d.Day(), d.Hour(), d.Minute(), d.Second(), d.Nanosecond(), s.source.qualify("time", "UTC"))}
}

// restart crashes the game at its last step, since a recovery goes on from there.
func (s *script) restart(step *bus.Step) error {
	o, err := machine.ResumeOf(step.Input())
	if err != nil {
		return err
	}
	s.holdPending()
	at := s.host.Now()
	s.add(call{at: at, text: "g.Crash()"})
	s.open(at, "g.Restart("+s.game, s.date(o.Date.Add(at-step.Time), s.host.Date())...)
	if !o.Save { // the test's recovery does autosave, and takes no input until then
		s.add(call{at: at, text: fmt.Sprintf("g.Run(%s)", s.taskName(saveWriter)), ifHeld: saveWriter})
	}
	return nil
}

func (s *script) advance(d time.Duration) string {
	if tick := s.host.TickEvery(); d%tick == 0 && d%time.Millisecond != 0 && !s.hasty {
		return fmt.Sprintf("g.Tick(%d)", d/tick)
	}
	return fmt.Sprintf("g.Advance(%s)", s.source.duration(d))
}

// input spells an input from outside, or a player's arrival or departure.
func (s *script) input(in *bus.Message) (string, error) {
	if arrived := in.Topic == lifecycle.PlayerArrived.Topic(); arrived || in.Topic == lifecycle.PlayerLeft.Topic() {
		who, err := lifecycle.PlayerArrived.Payload(*in)
		return fmt.Sprintf("g.AsPlayer(%s).SetPresent(%t)", quote(who.Player), arrived), err
	}
	if !machine.IsOutside(in.Source) {
		return "", fmt.Errorf("a test cannot give the input %.140q from %q", in.Topic, in.Source)
	}
	sender := s.sender(in.Source)
	payload, ok := s.payload(in)
	if !ok {
		return s.plain(sender, in), nil
	}
	if method, name := shorthand(in, payload.Interface()); method != "" && in.To.IsZero() {
		return fmt.Sprintf("%s.%s(%s)", sender, method, quote(name)), nil
	}
	return cmp.Or(s.typed(sender, in, payload), s.plain(sender, in)), nil
}

// shorthand returns the method of gametest.Game that sends an input, if there is one, and its argument.
func shorthand(in *bus.Message, payload any) (method, name string) {
	switch p := payload.(type) {
	case lifecycle.SaveRequest:
		if in.Topic == lifecycle.WriteSave.Topic() && reflect.DeepEqual(p, lifecycle.SaveRequest{Slot: p.Slot}) {
			return "Save", p.Slot
		}
	case lifecycle.SlotRequest:
		if in.Topic == lifecycle.LoadSave.Topic() {
			return "Load", p.Slot
		}
	case lifecycle.SceneRequest:
		if in.Topic == lifecycle.LoadScene.Topic() && !p.Fresh {
			return "LoadScene", p.Scene
		}
	}
	return "", ""
}

func (s *script) sender(source string) string {
	switch user, isPlayer := strings.CutPrefix(source, bus.PlayerPrefix); {
	case isPlayer:
		return fmt.Sprintf("g.AsPlayer(%s)", quote(user))
	case source == bus.SourceOwner:
		return "g"
	case source == bus.SourceAdapter:
		return fmt.Sprintf("g.As(%s)", s.source.qualify(module+"/bus", "SourceAdapter"))
	}
	return fmt.Sprintf("g.As(%s)", quote(source))
}

// payload returns the simplest value that gives an input's handler what it got, or false if no value does.
func (s *script) payload(in *bus.Message) (reflect.Value, bool) {
	t := s.host.PayloadType(in.Topic)
	if t == nil {
		return reflect.Value{}, false
	}
	form := s.host.Types().Payload(t)
	decode := func(data []byte) (reflect.Value, bool) {
		value := reflect.New(t)
		return value.Elem(), codec.DecodeAnew(form, data, value.Interface(), false) == nil
	}
	got, ok := decode(in.Data)
	if !ok {
		return got, false
	}
	simple, _ := decode(in.Data)
	dropEmpty(simple)
	for _, value := range []reflect.Value{simple, got} {
		sent, err := codec.EncodePayload(form, value.Interface())
		if arrived, ok := decode(sent); err == nil && ok && reflect.DeepEqual(arrived.Interface(), got.Interface()) {
			return value, true
		}
	}
	return got, false
}

// dropEmpty sets empty slices and maps to nil, which a literal can leave out.
func dropEmpty(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case (kind == reflect.Slice || kind == reflect.Map) && v.Len() == 0:
		v.SetZero()
	case kind == reflect.Pointer:
		dropEmpty(v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			dropEmpty(field)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			dropEmpty(v.Index(i))
		}
	}
}

// typed returns "" if the source has no names for an input's topic or its payload.
func (s *script) typed(sender string, in *bus.Message, payload reflect.Value) string {
	topic := s.source.topic(in.Topic, in.Kind, payload.Type())
	value, ok := s.source.literal(payload, typeKnown)
	if topic == "" || !ok {
		return ""
	}
	if !in.To.IsZero() {
		topic += fmt.Sprintf(".To(%s)", s.source.saveID(in.To))
	}
	verb := map[bus.Kind]string{bus.KindEvent: "Publish", bus.KindCommand: "Send", bus.KindQuery: "Ask"}[in.Kind]
	return fmt.Sprintf("%s(%s, %s, %s)", s.gametest(verb), sender, topic, value)
}

func (s *script) plain(sender string, in *bus.Message) string {
	fields := []string{"Topic: " + quote(in.Topic)}
	if in.Kind == bus.KindEvent { // no code may declare it
		fields = append(fields, "Kind: "+s.source.qualify(module+"/bus", "KindEvent"))
	}
	if !in.To.IsZero() {
		fields = append(fields, "To: "+s.source.saveID(in.To))
	}
	if data := string(in.Data); data != "" && data != "{}" {
		fields = append(fields, fmt.Sprintf("Data: []byte(%s)", quote(data)))
	}
	return fmt.Sprintf("%s.Submit(%s{%s})", sender, s.source.qualify(module+"/bus", "Message"), strings.Join(fields, ", "))
}

// report adds the call for a task's progress or end.
func (s *script) report(step *bus.Step) error {
	in := step.Input()
	report, err := lifecycle.TaskProgress.Payload(*in)
	if err != nil {
		return fmt.Errorf("seq %d: %w", in.Seq, err)
	}
	task, c := s.taskName(report.Name), call{at: step.Time}
	isIt := func(w *machine.Work) bool { return w.ID == report.Task }
	if older := s.olderNamesakes(report); older > 0 {
		task = quote(fmt.Sprintf("%s#%d", report.Name, older+1))
	}
	_, ends := machine.TaskEnd(in)
	runs := ends && report.Error == nil && s.runsAsLogged(report, in.Blob)
	switch {
	case !ends:
		c.text = fmt.Sprintf("g.Progress(%s, %v)", task, report.Fraction)
	case report.Error != nil:
		c.text = fmt.Sprintf("g.Fail(%s, %s)", task, s.failure(report.Error))
	case runs:
		c.text, c.ifHeld = fmt.Sprintf("g.Run(%s)", task), report.Name
	default:
		c.text = s.finish(task, report.Name, in)
	}
	if runs && step.Time == s.started && slices.ContainsFunc(s.fresh, isIt) { // as gametest does unasked
		s.pending = slices.DeleteFunc(s.pending, isIt)
	} else if !s.host.ReachesOut(report) {
		s.life.held[report.Name] = true
	}
	if s.holdPending(); ends {
		s.pending = slices.DeleteFunc(s.pending, isIt)
	}
	s.add(c)
	return nil
}

func (s *script) olderNamesakes(report lifecycle.TaskReport) (count int) {
	for _, work := range s.pending {
		if work.Name == report.Name && work.ID < report.Task {
			count++
		}
	}
	return count
}

// runsAsLogged reports whether the test can run a task that succeeded in the log. What a test saves it also
// loads, so a fix that changes what is saved takes effect.
func (s *script) runsAsLogged(task lifecycle.TaskReport, output []byte) bool {
	switch had := s.written[task.Input]; task.Name {
	case saveWriter:
		s.written[task.Input] = true
		return true
	case saveReader:
		return had || machine.ReadsNothing(output)
	case saveDeleter:
		delete(s.written, task.Input)
		return had
	}
	return machine.RunsGameCode(task) && !s.host.ReachesOut(task)
}

func (s *script) taskName(name string) string {
	if constant := map[string]string{sceneLoader: "SceneLoader", saveReader: "SaveReader", saveWriter: "SaveWriter"}[name]; constant != "" {
		return s.gametest(constant)
	}
	return quote(name)
}

func (s *script) failure(err *bus.Error) string {
	if err.Code == bus.ErrRefused.Code {
		return fmt.Sprintf("%s(%s)", s.source.qualify("errors", "New"), quote(err.Text))
	}
	return fmt.Sprintf("&%s{Code: %d, Text: %s}", s.source.qualify(module+"/bus", "Error"), err.Code, quote(err.Text))
}

// finish gives a task its logged result: in Go, else in JSON, else from the log.
func (s *script) finish(task, name string, in *bus.Message) string {
	if t := s.host.ResultType(name); t != nil && len(in.Blob) <= maxInline {
		if result := cmp.Or(s.resultInGo(t, in.Blob), s.resultInJSON(in.Blob)); result != "" {
			return fmt.Sprintf("%s(g, %s, %s)", s.gametest("Finish"), task, result)
		}
	}
	s.NeedsLog = true
	return fmt.Sprintf("g.FinishAsLogged(%s, %s, %d)", task, quote(s.options.Log), in.Seq)
}

func (s *script) resultInGo(t reflect.Type, output []byte) string {
	types, value := s.host.Types(), reflect.New(t)
	if types.Decode(output, value.Interface()) != nil {
		return ""
	}
	if text, ok := s.source.literal(value.Elem(), typeUnknown); ok {
		return text
	}
	return ""
}

func (s *script) resultInJSON(output []byte) string {
	text, err := codec.ToJSON(output)
	if err != nil {
		return ""
	}
	if again, err := codec.FromJSON(text); err != nil || !bytes.Equal(again, output) {
		return ""
	}
	return fmt.Sprintf("%s(%s)", s.source.qualify("encoding/json", "RawMessage"), quote(string(text)))
}
