package gametest

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// VerifyLogs replays every log and report in a folder and those under it. It
// fails the test for each that this build plays differently, or if there is none.
func VerifyLogs(t TB, game *lifecycle.Game, dir string) {
	t.Helper()
	paths, err := layout.FindLogs(dir)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, path := range paths {
		verifyLog(context.Background(), t, game, path, 1)
	}
}

func verifyLog(ctx context.Context, t TB, game *lifecycle.Game, path string, replays int) {
	t.Helper()
	log, err := replay.Open(path)
	if err != nil {
		t.Errorf("%v", err)
		return
	}
	defer log.Close()
	// One worker, since a test's game may well write to the test's variables.
	switch result, err := replay.Verify(ctx, game, log, replay.VerifyOptions{Repeat: replays, Deep: true, Workers: 1}); {
	case err != nil:
		t.Errorf("%v", err)
	case !result.OK:
		t.Errorf("%s does not replay:\n%v", path, result)
	}
}

// CheckSaves loads every slot and profile (*.db) in a folder and those under it,
// and enters each scene that a slot has state for. It fails the test for each
// record that this build cannot restore, start or find a component for, for each
// timer, task, signal, message or scene that it does not understand, or if
// there is no file. The files are only read.
func CheckSaves(t TB, game *lifecycle.Game, dir string) {
	t.Helper()
	paths, err := layout.Find(dir, layout.SlotExt)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if len(paths) == 0 {
		t.Fatalf("%s holds no saves: copy some from the saves folder of a game's data folder", dir)
	}
	for _, path := range paths {
		for _, problem := range checkSave(t, machine.WithApplication(game), path) {
			t.Errorf("%s: %v", path, problem)
		}
	}
}

func checkSave(t TB, game *lifecycle.Game, path string) []error {
	t.Helper()
	slot, err := slotfile.At(path).Read()
	if err != nil {
		return []error{err}
	}
	upgraded, errs := machine.Upgrade(game, slot)
	if len(errs) > 0 {
		return errs
	}
	dir := t.TempDir()
	if err := install(savestore.New(dir), slot); err != nil {
		return []error{err}
	}
	g := Start(t, game, Dir(dir), MayStop(), NoReplay())
	defer g.end()
	for _, scene := range scenesOf(upgraded) {
		if g.Err() != nil || slices.Contains(g.machine.Status().Scenes, scene) {
			continue
		}
		if err := Try(g, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: scene}); err != nil && g.Err() == nil {
			return []error{err}
		}
	}
	if g.Err() != nil {
		return []error{g.Err()}
	}
	for _, absent := range Heard(g, lifecycle.Absent) {
		for _, r := range absent.Records {
			errs = append(errs, fmt.Errorf("%s %v (scene %q) is saved, and this build does not register it", r.Type, r.ID, absent.Scene))
		}
	}
	return errs
}

// install makes a slot the one that a game in the store's folder starts with.
func install(store *savestore.Store, slot *state.Slot) error {
	if slices.ContainsFunc(slot.Records, func(r state.Record) bool { return r.Flags&state.Profile != 0 }) {
		return store.WriteProfile(slot.Records)
	}
	slot.Meta.Slot = "auto"
	return store.Write(slot, 0)
}

// scenesOf returns the scenes in which the host has records.
func scenesOf(slot *state.Slot) []string {
	var scenes []string
	for _, r := range slot.Records {
		if r.Scene != "" && r.Process == "" {
			scenes = append(scenes, r.Scene)
		}
	}
	slices.Sort(scenes)
	return slices.Compact(scenes)
}
