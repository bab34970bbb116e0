# Five sites, joined by six of the ten possible links, at unequal rates.
#
#   lisbon ---- paris ---- berlin
#        \      /           |
#         madrid --------- rome
fedcomm: 1
nodes:
  - {name: paris}
  - {name: berlin}
  - {name: rome}
  - {name: madrid}
  - {name: lisbon}
links:
  - {between: [paris, berlin], bandwidth: 1Gbit, latency: 8ms}
  - {between: [berlin, rome], bandwidth: 500Mbit, latency: 11ms}
  - {between: [rome, madrid], bandwidth: 400Mbit, latency: 14ms}
  - {between: [madrid, paris], bandwidth: 1Gbit, latency: 9ms}
  - {between: [madrid, lisbon], bandwidth: 500Mbit, latency: 5ms}
  - {between: [lisbon, paris], bandwidth: 200Mbit, latency: 15ms}
