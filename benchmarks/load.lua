-- For wrk: sends the raw requests of a file, which NUL bytes separate, in turn. With "once" it stops after the last.
local ffi = require("ffi")
ffi.cdef("int kill(int pid, int signal); int getpid(void);")
local requests, sent, answered = {}, 0, 0

function init(arguments)
  for request in io.open(arguments[1], "rb"):read("*a"):gmatch("[^%z]+") do
    requests[#requests + 1] = request
  end
  if arguments[2] == "once" then
    response = function()
      answered = answered + 1
      if answered == #requests - 32 then -- before any request can have been sent twice
        wrk.thread:stop()
        ffi.C.kill(ffi.C.getpid(), 2)
      end
    end
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"rate": %f, "median": %f, "p99": %f, "failed": %d}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
