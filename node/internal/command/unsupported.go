package command

import "strings"

// unsupported names the feature behind each well-known command that is out of scope.
// A subcommand is written like "xinfo|groups".
var unsupported = func() map[string]string {
	features := map[string]string{}
	for feature, names := range map[string]string{
		"functions; use EVAL": "fcall fcall_ro function|load function|list function|delete function|dump function|restore " +
			"function|kill function|stats",
		"TTLs on the fields of a hash":     "hsetex hgetex hexpire hpexpire hexpireat hpexpireat hpersist httl hpttl hexpiretime hpexpiretime",
		"consumer groups; use JetStream":   "xreadgroup xack xgroup xpending xclaim xautoclaim xinfo|groups xinfo|consumers",
		"SORT":                             "sort sort_ro",
		"statistics on the use of one key": "object|idletime object|freq",
		"swapping databases":               "swapdb",
		"HyperLogLogs":                     "pfadd pfcount pfmerge pfdebug pfselftest",
		"geospatial indexes": "geoadd geopos geodist geohash geosearch geosearchstore georadius georadiusbymember " +
			"georadius_ro georadiusbymember_ro",
	} {
		for name := range strings.FieldsSeq(names) {
			features[name] = feature
		}
	}
	return features
}()
