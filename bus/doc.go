// Package bus is how Pushgrid uses NATS. It deals in bytes and leaves their
// meaning to its callers.
//
//   - [Config] opens connections that fail fast and never replay old messages.
//   - [Subjects] lays out a grid's subjects.
//   - [Send] and [Listen] carry messages of any size over core NATS.
//   - [Prober] asks NATS whether a member is still connected.
//   - [Log] is the grid's ordered record of decisions, in a JetStream stream.
//
// # Permissions
//
// Reading the log needs the right to subscribe to one's inbox and to publish
// to these subjects, where S is [Subjects.Stream]:
//
//	$JS.API.STREAM.INFO.S
//	$JS.API.STREAM.MSG.GET.S
//	$JS.API.CONSUMER.CREATE.S.*
//	$JS.API.CONSUMER.INFO.S.*
//	$JS.API.CONSUMER.MSG.NEXT.S.*
//	$JS.API.CONSUMER.DELETE.S.*
//
// Writing it also needs [Subjects.Log] and $JS.API.STREAM.{CREATE,PURGE}.S, its
// upkeep $JS.API.INFO and $JS.API.STREAM.UPDATE.S, and destroying it $JS.API.STREAM.DELETE.S.
package bus
