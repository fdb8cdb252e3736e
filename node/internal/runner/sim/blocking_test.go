package sim_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/blocking"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// block gives a command, and returns once that is waiting.
func (s *story) block(c sim.Caller, text string) *sim.Given {
	s.t.Helper()
	g := s.Give(c, text)
	s.await(text+" waits", g.Polling)
	s.Run(time.Millisecond)
	return g
}

// replies requires a command's reply within a time.
func (s *story) replies(g *sim.Given, within time.Duration, want string) {
	s.t.Helper()
	require.True(s.t, s.Until(within, g.Done), "no reply, where %q is due", want)
	require.NoError(s.t, g.Err)
	require.Equal(s.t, want, g.Reply)
}

func (s *story) command(c sim.Caller, text, want string) {
	s.t.Helper()
	s.replies(s.Give(c, text), patience, want)
}

func TestWaitersAreServedInOrderWhoeverAnswersFirst(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	first, second, third := s.block(c, "blpop q 0"), s.block(a, "blpop q 0"), s.block(b, "blpop q 0")
	tries := s.lose(kv.TakeTurn, a)
	s.command(a, "rpush q 1 2 3 4", "4")
	newcomer := s.Give(a, "blpop q 0")
	s.Run(moment)
	tries.mend()
	for i, waiter := range []*sim.Given{first, second, third, newcomer} {
		s.replies(waiter, time.Second, fmt.Sprint("q ", i+1))
	}
}

func TestANewcomerDoesNotTakeTheElementOfOneThatWaits(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	waiter := s.block(c, "blpop q 0")
	s.Give(a, "rpush q 1")
	newcomer := s.Give(a, "blpop q 0")
	s.replies(waiter, moment, "q 1")
	require.False(t, newcomer.Done())
}

func TestAnElementWakesOneWaiterAndIdleWaitersWriteNothing(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	records := a.Machine().Replica(0).Seq()
	var waiters []*sim.Given
	for range 20 {
		waiters = append(waiters, s.block(c, "brpop q other 0"))
	}
	s.replies(s.Give(c, "brpop q other 5"), patience, "")
	require.Equal(t, records, a.Machine().Replica(0).Seq())

	s.Give(a, "rpush other 1")
	s.replies(waiters[0], moment, "other 1")
	s.Run(time.Second)
	for _, waiter := range waiters[1:] {
		require.Equal(t, 1, waiter.Tries)
	}
}

func TestAWorkerTriesOnlyWhereItIsLikelyToFindAnElement(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	var habit blocking.Habit
	tries := func(push, want string) int {
		g := s.GiveBy(&habit, c, "blpop urgent q 0")
		if s.Run(time.Millisecond); push != "" {
			s.Give(a, push)
		}
		s.replies(g, moment, want)
		return g.Tries
	}
	require.Equal(t, 2, tries("rpush q 1", "q 1"))
	require.Equal(t, 1, tries("rpush q 2 3 4", "q 2"), "it begins in line")
	require.Equal(t, 1, tries("", "q 3"), "it begins at the key that has more")
	s.command(a, "rpush urgent 5", "1")
	require.Equal(t, 1, tries("", "urgent 5"), "the first key still comes first")
}

func TestAClientThatHasGoneIsGivenNoElement(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	gone, next := s.block(c, "blpop q 0"), s.block(c, "blpop q 0")
	gone.Note(blocking.Gone) // The head has yet to hear of it.
	s.Give(a, "rpush q 1")
	s.replies(next, moment, "q 1")
	require.ErrorIs(t, gone.Err, blocking.ErrGone)
}

func TestTheWaitersOfADeadNodeHoldUpALineOnlyOnce(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	for range 10 {
		s.block(c, "blpop q 0")
	}
	alive := s.block(b, "blpop q 0")
	c.Crash()
	s.Give(a, "rpush q 1")
	s.replies(alive, time.Second, "q 1")
}

func TestWaitersKeepTheirOrderAtANewHead(t *testing.T) {
	for name, depose := range map[string]func(s *story, a, b, c *sim.Node){
		"a handover": func(s *story, _, b, c *sim.Node) { s.aim(b, c) },
		"a crash":    func(_ *story, a, _, _ *sim.Node) { a.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			s, a, b, c := pairAndSpare(t)
			// The later one is at the new head, and so is the first to be back.
			first, second := s.block(c, "blpop q 0"), s.block(b, "blpop q 0")
			depose(s, a, b, c)
			s.await("b leads", func() bool { return s.segment().Chain.Head() == id(b) })
			s.command(b, "rpush q 1 2", "2")
			s.replies(first, time.Second, "q 1")
			s.replies(second, time.Second, "q 2")
		})
	}
}

func TestALostOfferCostsOnlyTime(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	waiter := s.block(s.client(), "blpop q 0")
	answers := s.drop(wire.KindResponses)
	s.command(a, "rpush q 1", "1")
	s.await("the offer is lost", answers.struck)
	answers.mend()
	s.replies(waiter, 3*time.Second, "q 1")
}

// Were the second attempt refused without a record, the first could take an element for nobody.
func TestATryThatArrivesLateTakesNothing(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	client := s.client()
	var late []byte
	s.drops = append(s.drops, func(from, _ *sim.Endpoint, frame []byte) bool {
		first := late == nil && from == &client.Endpoint
		if first {
			late = bytes.Clone(frame)
		}
		return first
	})
	s.replies(s.Give(client, "blpop q 1"), patience, "")
	s.command(a, "rpush q 1", "1")
	client.Resend(a, late)
	s.Run(moment)
	s.command(a, "llen q", "1")
}

func TestATimeoutDoesNotSayThatAListIsEmptyUnseen(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	s.command(a, "rpush second 1", "1")
	a.Crash()
	s.replies(s.Give(c, "blpop first second 0.01"), patience, "second 1")
}

func TestReadersOfAStreamAreAllWokenAndMissNothingSinceTheyBegan(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.command(a, "xadd s 1-1 f old", "1-1")
	readers := []*sim.Given{s.block(c, "xread block 0 streams s $"), s.block(b, "xread block 0 streams other s $ $")}
	a.Crash()
	s.command(b, "xadd s 2-1 f new", "2-1")
	for _, reader := range readers {
		s.replies(reader, time.Second, "s 2-1 f new")
	}
}

func TestEachElementIsTakenOnceInBadWeather(t *testing.T) {
	const elements, queues = 150, 3
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, chance := tell(t, sim.Setup{Seed: seed, Segments: 8}), rand.New(rand.NewPCG(seed, 0))
			stays, _, dies := s.node(), s.node(), s.node()
			callers := []sim.Caller{stays, s.client(), s.client()}
			s.Weather = sim.Weather{Loss: 0.02, Duplication: 0.05, Jitter: 5 * time.Millisecond}

			taken, workers := map[string]int{}, make([]*sim.Given, 6)
			habits := make([]blocking.Habit, len(workers))
			work := func() bool {
				for i, g := range workers {
					if g != nil && !g.Done() {
						continue
					}
					if g != nil {
						require.NoError(t, g.Err)
						if _, element, found := strings.Cut(g.Reply, " "); found {
							taken[element]++
						}
					}
					workers[i] = s.GiveBy(&habits[i], callers[i%3], fmt.Sprintf("brpop q%d q%d %v", i%queues, chance.IntN(queues), 0.3*float64(chance.IntN(4))))
				}
				return len(taken) == elements
			}
			for i := range elements {
				switch i {
				case elements / 3:
					s.AddNode(false).Start()
				case elements * 2 / 3:
					s.Until(patience, func() bool { return work() || s.Log.State.Settled() })
					dies.Crash()
				}
				s.Give(callers[i%3], fmt.Sprintf("lpush q%d e%d", chance.IntN(queues), i))
				s.Until(time.Duration(chance.IntN(40))*time.Millisecond, work)
			}
			s.await("all elements are taken", work)
			for element, times := range taken {
				require.Equal(t, 1, times, element)
			}
		})
	}
}
