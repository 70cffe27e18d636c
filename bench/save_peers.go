package main

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	goccy "github.com/goccy/go-json"

	"github.com/reprise/reprise/internal/durable"
)

// codec is how a peer turns the monsters into a file, and back.
type codec struct {
	name      string
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}

var (
	gobCodec     = codec{"One file, gob", marshalGob, func(data []byte, v any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(v) }}
	standardJSON = codec{"One file, encoding/json", json.Marshal, json.Unmarshal}
	goccyJSON    = codec{"One file, goccy/go-json", goccy.Marshal, goccy.Unmarshal}
)

func marshalGob(v any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(v)
	return data.Bytes(), err
}

func (w *world) writeFile(c codec, dir string) (path string) {
	return writeDurably(dir, func(file io.Writer) { must(file.Write(must(c.marshal(w.model)))) })
}

// writeDurably writes a file under a temporary name, syncs it, renames it and syncs the folder.
func writeDurably(dir string, write func(io.Writer)) (path string) {
	path = filepath.Join(dir, "slot")
	file := must(os.Create(path + ".tmp"))
	write(file)
	check(file.Sync())
	check(file.Close())
	check(os.Rename(file.Name(), path))
	check(durable.SyncDir(dir))
	return path
}

func (w *world) writing(c codec) side {
	return peer(c.name, func(t *trial) float64 {
		dir := t.dir()
		return millis(timed(func() { w.writeFile(c, dir) }))
	})
}

func (w *world) reading(t *trial, c codec) side {
	path := w.writeFile(c, t.dir())
	return peer(c.name, func(*trial) float64 {
		var loaded []entry
		took := timed(func() { check(c.unmarshal(must(os.ReadFile(path)), &loaded)) })
		expect("the loaded monsters are the saved ones", reflect.DeepEqual(loaded, w.model), true)
		return millis(took)
	})
}

// copying is the least that a game must do on its loop, if it saves on another goroutine.
func (w *world) copying(*trial) float64 {
	var copied []entry
	took := timed(func() {
		copied = slices.Clone(w.model)
		for i := range copied {
			copied[i].Items = slices.Clone(copied[i].Items)
		}
	})
	expect("the copy is equal", reflect.DeepEqual(copied, w.model), true)
	return millis(took)
}
