# Usage: REDIS_URL=URL ruby report.rb, or REDIS_URL=URL sidekiq -r ./report.rb
#
# The first queues a job for each name on its input, and answers OK. A worker prints the names.
# Sidekiq has its default settings.
require "sidekiq"

$stdout.sync = true
Redis.silence_deprecations = true # They are of how Sidekiq uses the redis gem.

class Report
  include Sidekiq::Worker

  def perform(name) = $stdout.write("#{name}\n")
end

if $PROGRAM_NAME == __FILE__
  $stdin.each_line(chomp: true) do |name|
    Report.perform_async(name)
    puts "OK"
  end
end
