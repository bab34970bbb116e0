# Three clinics behind firewalls and a university, around an aggregator that all can dial.
# The clinics have no address, so they only dial out; they download faster than they upload.
fedcomm: 1
nodes:
  - {name: hub, role: aggregator, address: "hub.example.org:7400", bandwidth: 1Gbit}
  - {name: university, address: "gpu.example.edu:7400"}
  - {name: clinic-north}
  - {name: clinic-south}
  - {name: clinic-west}
links:
  - {between: [university, hub], bandwidth: 1Gbit, latency: 3ms}
  - {between: [clinic-west, university], bandwidth: 50Mbit, latency: 2ms}
  - {from: clinic-north, to: hub, bandwidth: 40Mbit, latency: 12ms}
  - {from: hub, to: clinic-north, bandwidth: 200Mbit, latency: 12ms}
  - {from: clinic-south, to: hub, bandwidth: 50Mbit, latency: 18ms}
  - {from: hub, to: clinic-south, bandwidth: 300Mbit, latency: 18ms}
  - {from: clinic-west, to: hub, bandwidth: 20Mbit, latency: 9ms}
  - {from: hub, to: clinic-west, bandwidth: 100Mbit, latency: 9ms}
