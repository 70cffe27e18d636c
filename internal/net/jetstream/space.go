package jetstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/internal/net/protocol"
)

// The keys of the stream's metadata.
const (
	metaID   = "reprise.id" // tells the stream from an earlier one of the same name
	metaGame = "reprise.game"
)

// space is what one namespace has on a cluster.
type space struct {
	api      js.JetStream
	leader   natsgo.JetStreamManager // the older API, which alone can read from a stream's leader
	subjects protocol.Subjects
	place    string // the namespace and the servers, which outlast the stream
	id       string
	stream   js.Stream

	objects    js.ObjectStore
	objectData js.Stream // the one behind it
}

func (s *space) streamName() string  { return "reprise-log-" + string(s.subjects) }
func (s *space) objectsName() string { return "reprise-saves-" + string(s.subjects) }
func (s *space) leaseName() string   { return "reprise-lease-" + string(s.subjects) }

// subject returns the subject of a kind of record.
func (s *space) subject(kind string) string { return "_reprise." + string(s.subjects) + ".log." + kind }

func connectSpace(all servers, namespace string) (*space, error) {
	subjects, err := protocol.SubjectsOf(namespace)
	if err != nil {
		return nil, err
	}
	api, err := all.connectAPI("log")
	if err != nil {
		return nil, err
	}
	leader, _ := api.Conn().JetStream() // fails only for a bad option
	return &space{api: api, leader: leader, subjects: subjects, place: all.String() + "/" + string(subjects)}, nil
}

func (s *space) close() { s.api.Conn().Close() }

// open finds the stream and the object store.
func (s *space) open(ctx context.Context) (err error) {
	if s.stream, err = s.api.Stream(ctx, s.streamName()); err != nil {
		return err
	}
	s.id = s.stream.CachedInfo().Config.Metadata[metaID]
	if s.objects, err = s.api.ObjectStore(ctx, s.objectsName()); err != nil {
		return err
	}
	s.objectData, err = s.api.Stream(ctx, s.objectsStream())
	return err
}

// provide opens what the namespace has, and makes what it lacks. It changes nothing that exists.
func (s *space) provide(ctx context.Context, o *Options) error {
	replicas := cmp.Or(o.Replicas, 3)
	err := persist(ctx, func(ctx context.Context) error {
		err := s.create(ctx, o, replicas)
		if hasCode(err, codeNotClustered) && o.Replicas == 0 {
			replicas = 1
			err = s.create(ctx, o, replicas)
		}
		return err
	})
	if hasCode(err, codeNoPeers) && !isFull(err) {
		return fmt.Errorf("%w\nif it has fewer than %d servers, say how many with --nats-replicas", err, replicas)
	} else if err != nil {
		return err
	}
	config := s.stream.CachedInfo().Config
	if game := config.Metadata[metaGame]; game != o.Game {
		return fmt.Errorf("the namespace %q belongs to the game %.80q, and this is %q: choose another with --namespace", s.subjects, game, o.Game)
	}
	if config.Replicas < 3 {
		o.Logger.Warn("the log has too few replicas to outlive a server", "replicas", config.Replicas)
	}
	return errors.Join(checkLimits(config), checkLimits(s.objectData.CachedInfo().Config))
}

// create makes the stream last, so that a node that finds it finds the rest.
func (s *space) create(ctx context.Context, o *Options, replicas int) error {
	err := s.open(ctx)
	if err == nil {
		_, err = s.api.KeyValue(ctx, s.leaseName())
	}
	if !errors.Is(err, js.ErrStreamNotFound) && !errors.Is(err, js.ErrBucketNotFound) {
		return err
	}
	_, err = s.api.CreateKeyValue(ctx, js.KeyValueConfig{Bucket: s.leaseName(), TTL: cmp.Or(o.Lease, DefaultLease), Replicas: replicas})
	if err == nil || errors.Is(err, js.ErrBucketExists) {
		err = s.createObjects(ctx, replicas)
	}
	if err == nil {
		_, err = s.api.CreateStream(ctx, js.StreamConfig{
			Name: s.streamName(), Subjects: []string{s.subject(">")}, Replicas: replicas, Storage: js.FileStorage,
			Discard: js.DiscardNew, DenyDelete: true, AllowDirect: true, Duplicates: time.Second,
			Metadata: map[string]string{metaID: rand.Text(), metaGame: o.Game},
		})
	}
	if err != nil && !errors.Is(err, js.ErrStreamNameAlreadyInUse) {
		return err
	}
	if err = s.open(ctx); errors.Is(err, js.ErrStreamNotFound) {
		return errors.New("the new stream is not there yet")
	}
	return err
}

// state asks the stream's leader where the stream begins and ends, and which sessions it has.
func (s *space) state(ctx context.Context) (js.StreamState, error) {
	// Info is not safe beside other calls on the same handle.
	stream, err := s.api.Stream(ctx, s.streamName())
	var info *js.StreamInfo
	if err == nil {
		info, err = stream.Info(ctx, js.WithSubjectFilter(s.subject(kindStart+".*")))
	}
	return s.stateIn(info, err)
}

// extent is state without the sessions.
func (s *space) extent(ctx context.Context) (js.StreamState, error) {
	stream, err := s.api.Stream(ctx, s.streamName())
	if err != nil {
		return s.stateIn(nil, err)
	}
	return s.stateIn(stream.CachedInfo(), nil)
}

func (s *space) stateIn(info *js.StreamInfo, err error) (js.StreamState, error) {
	switch {
	case errors.Is(err, js.ErrStreamNotFound):
		return js.StreamState{}, lost("the stream %s is gone", s.streamName())
	case err != nil:
		return js.StreamState{}, err
	case info.Config.Metadata[metaID] != s.id:
		return js.StreamState{}, lost("the stream %s was deleted and made again", s.streamName())
	case info.Cluster != nil && info.Cluster.Leader == "":
		return js.StreamState{}, errors.New("the stream has no leader")
	}
	return info.State, nil
}
