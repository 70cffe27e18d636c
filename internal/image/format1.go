package image

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

// This file reads the images in logs of format 1. Nothing else knows their layout.

// In version 1, a job's stage was an index into these lists.
var version1Stages = map[string]string{
	"boot":     "read check replace inits systems platform globals fetch enter scene-inits start resume gather barrier letters",
	"load":     "read check fetch replace inits systems platform globals enter scene-inits start resume letters barrier loaded",
	"scene":    "choose fetch swap scene-inits start barrier autosave",
	"save":     "ask clients hooks cut guests write written",
	"autosave": "ask clients hooks cut guests write written",
	"quit":     "ask clients hooks cut guests write written dismiss barrier stop",
	"list":     "list",
	"delete":   "delete",
	"leave":    "see-off barrier remove",
}

// fromVersion1 returns the image in today's layout.
func fromVersion1(top fields) ([]byte, error) {
	var core fields
	var jobs []fields
	if err := codec.Decode(top["Core"], &core); err != nil {
		return nil, err
	}
	if err := codec.Decode(core["Jobs"], &jobs); err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if err := nameStage(job); err != nil {
			return nil, err
		}
	}
	maps.Copy(top, core)
	top["Swapping"], top["Unstarted"] = top["Rebuilding"], top["Held"]
	for _, gone := range []string{"Core", "Rebuilding", "Held", "Salvaging"} {
		delete(top, gone)
	}
	var err error
	if top["Jobs"], err = codec.Encode(jobs); err != nil {
		return nil, err
	}
	return codec.Encode(top)
}

func nameStage(job fields) (err error) {
	var kind string
	var index uint
	if err := cmp.Or(codec.Decode(job["Kind"], &kind), codec.Decode(job["Stage"], &index)); err != nil {
		return err
	}
	if kind == "gather" { // the stages "gather" and "barrier" of a boot, as a job of their own
		kind, index = "boot", index+12
	}
	done := strings.Split(" "+version1Stages[kind], " ")
	if index >= uint(len(done)) {
		return fmt.Errorf("a job of the kind %.40q has no stage %d", kind, index)
	}
	delete(job, "Stage")
	if job["Kind"], err = codec.Encode(kind); err == nil {
		job["Done"], err = codec.Encode(done[index])
	}
	return err
}

// keepToVersion1 clears what a replay of a version 1 log works out, and that version did not record.
func (m *Machine) keepToVersion1() {
	m.Version, m.Unweighed, m.GuestSecrets = 1, 0, false
	m.forgetDescent()
	for _, p := range m.Processes {
		p.Needs = 0
	}
	for _, s := range m.Once.Streams {
		s.Noted = 0
	}
}
