// A worker. A hidden tab gets no animation frames and about one timer a second, but its workers keep time.

setInterval(() => postMessage(null), 8);
