package logfile_test

import (
	"fmt"
	"log"
	"os"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/records"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "sessions")
	check(err)
	defer os.RemoveAll(dir)

	w, err := logfile.Create(dir, logfile.ThisBuild("maze", "1.0"), &records.Keyframe{}, logfile.Options{})
	check(err)
	check(w.Append(&bus.Step{Messages: []bus.Message{
		{Seq: 1, Kind: bus.KindCommand, Topic: "player.move", Data: []byte(`{"dir":"l"}`)},
		{Seq: 2, Kind: bus.KindEvent, Topic: "player.moved", Data: []byte(`{"x":4}`), Cause: 1},
	}}))
	check(w.Seal(&records.Keyframe{Seq: 2}))

	paths, err := logfile.Sessions(dir)
	check(err)
	r, err := logfile.Open(paths[0])
	check(err)
	defer r.Close()
	for step, err := range r.Steps(1) {
		check(err)
		for _, m := range step.Messages {
			fmt.Printf("%d %s %s\n", m.Seq, m.Topic, m.Data)
		}
	}
	// Output:
	// 1 player.move {"dir":"l"}
	// 2 player.moved {"x":4}
}
